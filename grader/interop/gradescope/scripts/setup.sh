#!/usr/bin/env bash
# Installs mlgrader and runs the reference, once, while Gradescope builds its image.
set -euo pipefail
umask 022

root="$(realpath "${AUTOGRADER_ROOT:-/autograder}")"
source="$root/source"
# Beside the root and not in it: students' code must read the one, and nothing of the other.
runtime="$root-python"
version="$(cat "$source/python-version")"
chmod 700 "$root"

fail() {
    echo "Error: $*" >&2
    exit 1
}

install_system_package() { # by its name in Ubuntu, then in Fedora
    if command -v apt-get >/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$1"
    else
        yum install -y "$2"
    fi
}

# The instructor's version, since the pinned packages may exist for no other, and usable by anyone.
is_suitable() {
    "$1" -I - "$version" 2>/dev/null <<'PYTHON'
import ensurepip, pathlib, sys
home = pathlib.Path(sys.base_prefix).resolve()
sys.exit(
    "%d.%d" % sys.version_info[:2] != sys.argv[1]
    or sys.version_info.releaselevel != "final"
    or not all(folder.stat().st_mode & 1 for folder in (home, *home.parents))
)
PYTHON
}

fetch_python() {
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 8))' ||
        fail "This image's python3 is older than 3.8. Choose Ubuntu 22.04 as the base image."
    python3 -m pip --version >/dev/null || install_system_package python3-pip python3-pip
    local tools="$runtime/tools"
    python3 -m pip install --quiet --no-cache-dir --only-binary :all: --target "$tools" \
        'py-rattler>=0.25,<0.31'
    PYTHONPATH="$tools" python3 "$source/fetch_python" "$version" "$runtime/base" "$tools/cache"
    rm -rf "$tools"
}

python=""
while read -r candidate; do
    if is_suitable "$candidate"; then
        python="$candidate"
        break
    fi
done < <(type -ap "python$version" python3)
if [[ -z "$python" ]]; then
    echo "This image has no usable Python $version, so one is fetched from conda-forge."
    fetch_python
    python="$runtime/base/bin/python$version"
fi
"$python" -m venv --clear "$runtime/venv"
python="$runtime/venv/bin/python"

"$python" -c 'import ctypes; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null ||
    install_system_package libseccomp2 libseccomp

pip_install() {
    "$python" -m pip install --quiet --no-cache-dir --disable-pip-version-check "$@"
}
if ! pip_install -r "$source/requirements.txt" -c "$source/constraints.txt"; then
    echo "The instructor's versions do not all install here. Pinning only the imported packages."
    pip_install -r "$source/requirements.txt"
fi
# By path, with no index: the name is not ours on PyPI.
pip_install --no-index --no-deps --ignore-installed "$source"/mlgrader-*.whl

"$python" -P -u -m grader.interop.gradescope.autograder set-up "$root"
