"""What one submission may use. Each field is a key under `[limits]` in course.toml."""

from dataclasses import dataclass

MB = 1024 * 1024


@dataclass(frozen=True)
class Limits:
    seconds: float = 10  # the least CPU time that any cell or check is allowed
    memory_mb: int = 4096
    processes: int = 64
    disk_mb: int = 1024
    output_mb: int = 10  # printed text and figures kept from one notebook
    value_mb: int = 64  # what one check returns, over all its cases
    value_depth: int = 32
    file_mb: int = 200  # one submitted file
    code_mb: int = 2  # the code and text in one notebook, saved outputs aside
    cells: int = 2000
    archive_mb: int = 8192  # one archive, unpacked
    archive_files: int = 100_000
