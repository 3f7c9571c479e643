"""What editors, operating systems and tools leave in a folder, which is nobody's work."""

import re

CHECKPOINTS = ".ipynb_checkpoints"
# The one that comes with a stub. An LMS adds to both ends of its name, and a browser adds " (1)".
OUR_WHEEL = re.compile(r".*mlgrader-\d[^/]*\.whl", re.DOTALL)
_LITTER = re.compile(
    r"\..*|#.*#|~\$.*|__pycache__|__MACOSX|__zip_filename__"
    rf"|Thumbs\.db|desktop\.ini|node_modules|site-packages|{OUR_WHEEL.pattern}",
    re.DOTALL,
)
_BACKUP = re.compile(r".*(~|\.pyc|-checkpoint\.ipynb)", re.DOTALL)


def is_litter(name: str, keep_backups: bool = False) -> bool:
    """`name` is that of one file or folder. A backup may be all that a student handed in."""
    return bool(_LITTER.fullmatch(name) or (not keep_backups and _BACKUP.fullmatch(name)))
