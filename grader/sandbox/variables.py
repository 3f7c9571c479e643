"""The environment variables that a student's code sees."""

import os
import site
import sys
from pathlib import Path

from grader import libraries

# Exact names only: a prefix such as `TF_` would also pass `TF_TOKEN_...`.
INHERITED = """
    LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_NUMERIC LC_TIME LOCALE_ARCHIVE TZ
    LD_LIBRARY_PATH DYLD_LIBRARY_PATH DYLD_FALLBACK_LIBRARY_PATH
    PYTHONHOME PYTHONNOUSERSITE PYTHONUTF8 VIRTUAL_ENV CONDA_PREFIX
    OPENBLAS_CORETYPE MKL_CBWR MKL_ENABLE_INSTRUCTIONS MKL_THREADING_LAYER KMP_DUPLICATE_LIB_OK
    NPY_DISABLE_CPU_FEATURES NPY_ENABLE_CPU_FEATURES ONEDNN_MAX_CPU_ISA
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT NUMBER_OF_PROCESSORS PROCESSOR_ARCHITECTURE
"""
AT_HOME = ("HOME", "TMPDIR", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP")


def environment(home: Path) -> dict[str, str]:
    """Enough for Python and the numeric libraries to work as they do here, and no secrets."""
    names = [*INHERITED.split(), *(name for each in libraries.ALL for name in each.inherited)]
    variables = {name: os.environ[name] for name in names if name in os.environ}
    variables |= dict.fromkeys(AT_HOME, str(home))
    variables |= {
        # `python` is then this one, and no version manager's stand-in in the home folder.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        "USER": "student",
        "PYTHONUSERBASE": site.getuserbase(),  # otherwise looked for under the new HOME
        # `n_jobs` then works in the one process. Workers would each import the libraries afresh,
        # so `n_jobs=-1` would pass or break the limits according to the machine's core count.
        "JOBLIB_MULTIPROCESSING": "0",
    }
    if search_path := os.environ.get("PYTHONPATH"):
        entries = filter(None, search_path.split(os.pathsep))
        variables["PYTHONPATH"] = os.pathsep.join(str(Path(entry).resolve()) for entry in entries)
    return variables
