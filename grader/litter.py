"""What editors, operating systems and tools leave in a folder, which is nobody's work."""

import re

_LITTER = re.compile(
    r"\..*|#.*#|~\$.*|.*~|.*\.pyc|.*-checkpoint\.ipynb|__pycache__|__MACOSX|__zip_filename__"
    r"|Thumbs\.db|desktop\.ini|node_modules|site-packages",
    re.DOTALL,
)


def is_litter(name: str) -> bool:
    """`name` is that of one file or folder, with no path."""
    return bool(_LITTER.fullmatch(name))
