"""`grader doctor`."""

import typer


def doctor() -> None:
    """Show what the sandbox enforces on this machine, by trying each guard.

    Exits with status 1 if students' code would not be confined.

    Example: grader doctor
    """
    import platform

    from grader.sandbox import probe, try_guards

    enforcement = probe()
    typer.echo(f"{platform.system()} {platform.release()}, Python {platform.python_version()}")
    if not enforcement.confined:
        typer.echo(f"Students' code cannot be confined on this machine. {enforcement.why_not}")
        typer.echo("Only grading needs the sandbox. You can write, build, mark and report here.")
        raise typer.Exit(1)

    typer.echo(f"Landlock ABI {enforcement.landlock_abi}, with seccomp\n")
    guards = try_guards()
    colours = {"blocked": "green", "allowed": "red", "untried": "yellow"}
    for guard in guards:
        outcome = typer.style(guard.outcome, fg=colours[guard.outcome])
        typer.echo(f"  {outcome}  {guard.action}")
    outcomes = {guard.outcome for guard in guards}
    if "untried" in outcomes:
        typer.echo("\nUntried: the action fails on this machine even without the sandbox.")
    if "allowed" in outcomes:
        typer.echo("\nA guard does not hold here. Grade on another machine, and please report it.")
        raise typer.Exit(1)
    typer.echo("\nStudents' code is confined on this machine.")
