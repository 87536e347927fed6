#!/usr/bin/env bash
# Cross-compiles a scratch copy for aarch64, and runs the kernel and solver tests under emulation.
# Needs Debian with gcc-aarch64-linux-gnu and qemu-user, and a Python of Debian's version with
# Cython and setuptools (set PYTHON to choose one). It installs nothing outside the scratch folder.
set -euo pipefail
python=$(realpath -s "$(command -v "${PYTHON:-python3}")")
checkout=$(cd "$(dirname "$0")/.." && pwd)
version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/root
mkdir -p "$scratch"/{lists,archives}/partial "$scratch/copy" "$root"
touch "$scratch/status"

apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root
  -o "Dir::State::Lists=$scratch/lists" -o "Dir::State::status=$scratch/status"
  -o "Dir::Cache=$scratch")
"${apt[@]}" update
"${apt[@]}" install -y --download-only --no-install-recommends python3 libpython3-dev libstdc++6
for package in "$scratch"/archives/*.deb; do dpkg -x "$package" "$root"; done
"$python" -m pip install -q --no-compile --target "$scratch/site" --only-binary :all: \
  --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
  numpy scipy polars click threadpoolctl pytest

tar -C "$checkout" --exclude '*.so' --exclude __pycache__ -cf - \
  setup.py pyproject.toml README.md csrc slsgwas tests testdata | tar -C "$scratch/copy" -xf -
cd "$scratch/copy"
CC="aarch64-linux-gnu-gcc -I$root/usr/include/python$version -idirafter $root/usr/include" \
  LDSHARED="aarch64-linux-gnu-gcc -shared" SETUPTOOLS_EXT_SUFFIX=.so \
  "$python" setup.py -q build_ext --inplace >/dev/null

export PYTHONPATH=$PWD:$scratch/site
emulated=(qemu-aarch64 -L "$root" "$root/usr/bin/python$version")
"${emulated[@]}" -c 'import platform; assert platform.machine() == "aarch64"'
# Left out: tests that start another program.
"${emulated[@]}" -m pytest -q -p no:cacheprovider tests/kernels tests/model/test_{ld,path}.py \
  -k 'not (switch or glmnet or plink_ or matches_plink or TestEdgeLists)'
