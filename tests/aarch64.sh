#!/usr/bin/env bash
# Cross-compiles a scratch copy for aarch64, and runs the kernel and solver tests under emulation.
# Needs Debian with gcc-aarch64-linux-gnu and qemu-user, micromamba, and a Python with Cython and
# setuptools (set PYTHON to choose one). It installs nothing outside the scratch folder.
set -euo pipefail
python=$(realpath -s "$(command -v "${PYTHON:-python3}")")
checkout=$(cd "$(dirname "$0")/.." && pwd)
version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/root
mkdir "$scratch/copy"

micromamba create -qy -p "$root" -c conda-forge --platform linux-aarch64 "python=$version"
"$python" -m pip install -q --no-compile --target "$scratch/site" --only-binary :all: \
  --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
  numpy scipy polars click msgspec psutil threadpoolctl pytest pytest-xdist scikit-learn

tar -C "$checkout" --exclude '*.so' --exclude __pycache__ -cf - \
  setup.py pyproject.toml README.md csrc slsgwas tests testdata | tar -C "$scratch/copy" -xf -
cd "$scratch/copy"
CC="aarch64-linux-gnu-gcc -I$root/include/python$version" \
  LDSHARED="aarch64-linux-gnu-gcc -shared" SETUPTOOLS_EXT_SUFFIX=.so \
  "$python" setup.py -q build_ext --inplace >/dev/null

export PYTHONPATH=$PWD:$scratch/site
emulated=(qemu-aarch64 -L /usr/aarch64-linux-gnu "$root/bin/python$version")
"${emulated[@]}" -c 'import platform; assert platform.machine() == "aarch64"'
# Left out: tests that start another program.
"${emulated[@]}" -m pytest -q -n0 -p no:cacheprovider tests/kernels tests/solver tests/genetics/test_ld.py \
  -k 'not (switch or plink_ or matches_plink or TestEdgeLists)'
