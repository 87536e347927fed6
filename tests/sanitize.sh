#!/usr/bin/env bash
# Builds a scratch copy with AddressSanitizer and UBSan, and runs tests on it. Needs GCC on Linux,
# and a Python with the test extra, Cython and setuptools (set PYTHON to choose one).
#
#   tests/sanitize.sh            a quick subset
#   tests/sanitize.sh --full     every kernel, model, data and step test, and the fits
set -euo pipefail
python=$(command -v "${PYTHON:-python3}")
[[ $python == /* ]] || python=$PWD/$python
checkout=$(cd "$(dirname "$0")/.." && pwd)

case ${1:-} in
"") tests=(tests/kernels tests/solver tests/genetics/test_ld.py tests/io/test_{plink,in_memory}.py
  tests/test_pitfalls.py::test_kernels_reach_rows_beyond_4_gb
  -k 'not (switch or glmnet or plink_ or matches_plink)') ;;
--full) tests=(tests/{kernels,solver,genetics,io} tests/test_pitfalls.py
  tests/analyses/test_{fit,screen,ancestry,interact,predict,stability}.py) ;;
*) echo "Usage: $0 [--full]" >&2 && exit 2 ;;
esac

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/copy"
if [[ -d $checkout/../shared ]]; then ln -s "$checkout/../shared" "$scratch/shared"; fi
tar -C "$checkout" --exclude '*.so' --exclude __pycache__ -cf - \
  setup.py pyproject.toml README.md csrc slsgwas tests testdata | tar -C "$scratch/copy" -xf -
cd "$scratch/copy"

# The last flags win, and setup.py's come last. Python's own -fwrapv would hide overflows.
sanitize="-fsanitize=address,undefined -fno-sanitize-recover=all"
cat >"$scratch/cc" <<END
#!/bin/sh
exec gcc "\$@" $sanitize -O1 -g1 -fno-wrapv -fno-omit-frame-pointer
END
chmod +x "$scratch/cc"
CC=$scratch/cc LDSHARED="$scratch/cc -shared" "$python" setup.py -q build_ext --inplace >/dev/null
echo "Built in $SECONDS s."

# Python itself is not instrumented, and frees little at exit. Its pools would hide small overruns.
(
  export PYTHONPATH=$PWD PYTHONMALLOC=malloc UBSAN_OPTIONS=print_stacktrace=1
  export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
  LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)"
  export LD_PRELOAD
  "$python" -c 'import os, slsgwas.kernels.primitives as p; assert p.__file__.startswith(os.getcwd())'
  "$python" -m pytest -q -n0 --capture=sys -p no:cacheprovider "${tests[@]}"
)
