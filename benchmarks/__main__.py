"""Runs the timing benchmarks: all of them, or those named as arguments."""

import compileall
import platform
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import grader
from benchmarks import commands, features, side_by_side
from grader.runner.local import cores

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        side_by_side.ordinary,
        side_by_side.keras,
        side_by_side.tables,
        side_by_side.torch,
        side_by_side.modules,
        side_by_side.cnn,
        commands.regrade,
        commands.scale,
        commands.start_up,
        commands.build,
        commands.large,
        commands.cluster,
        features.term,
        features.handed_in,
        features.contest,
        commands.lms,
    )
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {', '.join(BENCHMARKS)}.")
    print(f"{platform.platform()}, {cores()} cores, Python {platform.python_version()}")
    compileall.compile_dir(Path(grader.__file__).parent, quiet=1)
    for name in sys.argv[1:] or BENCHMARKS:
        with TemporaryDirectory() as folder:
            for line in BENCHMARKS[name](Path(folder)):
                print(line, flush=True)
