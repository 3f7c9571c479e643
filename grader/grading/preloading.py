"""Chooses what is imported and set before an assignment's kernels start."""

from grader.assignment import code
from grader.assignment.model import Notebook, Role
from grader.runner.program import Preload

# Libraries that are slow to import, and known to be safe to fork afterwards.
_PRELOADED = {"numpy", "pandas", "matplotlib", "scipy", "sklearn", "seaborn", "PIL", "torch"}
_FRAMEWORKS = {"tensorflow", "keras"}
_FRAMEWORK_SWITCHES = ("KERAS_BACKEND", "TF_USE_LEGACY_KERAS", "TF_DETERMINISTIC_OPS")
_HEAVY_LAYERS = ("Conv", "LSTM", "GRU", "RNN", "Attention", "conv2d", "applications")


def preload_for(notebook: Notebook) -> Preload:
    sources = [cell.solution or cell.stub for cell in notebook.code_cells(Role.GIVEN, Role.ANSWER)]
    sources += [check.source for question in notebook.questions for check in question.checks]
    text = "\n".join(sources)
    # A switch that the notebook sets before its import would come too late.
    allowed = _PRELOADED | (set() if any(s in text for s in _FRAMEWORK_SWITCHES) else _FRAMEWORKS)
    imported = set[str]().union(*(code.imports(code.parse(source)) for source in sources))
    modules = {name for name in imported if name.partition(".")[0] in allowed}
    if uses_framework := bool({name.partition(".")[0] for name in modules} & _FRAMEWORKS):
        modules.add("keras")
    small_models = uses_framework and not any(layer in text for layer in _HEAVY_LAYERS)
    return Preload(tuple(sorted(modules)), small_models)
