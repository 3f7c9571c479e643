"""The command table. Each command is a plain function in the module of its kind of user."""

import typer

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def options() -> None:
    """Grade machine-learning notebook exercises."""
