"""Commands under the limits of a shared machine."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from support import COMMAND, ROOT, pack, random_genotypes, run_cli, write_rows

from slsgwas import api
from slsgwas.runtime import memory
from slsgwas.runtime.budget import MB
from slsgwas.runtime.pool import Pool

STUDY = ["--bfile", str(ROOT / "testdata" / "study")]
ADDRESS_SPACE = 560  # MB
linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce it")


def under(limits, *arguments, cwd):
    """Run a command as the child of a shell, so that its peak memory is its own."""
    command = ["sh", "-c", f'{limits}; "$@"; exit $?', "sh", *COMMAND, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)


def script(code, *arguments, **options):
    text = f"import sys\nfrom slsgwas.cli.main import main\n{code}\nsys.exit(main(sys.argv[1:]))"
    return subprocess.Popen(
        [sys.executable, "-c", text, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A sparse .bed of 600 MB, in which one SNP of 500 varies."""
    prefix, n, p = tmp_path_factory.mktemp("large") / "in", 20_000, 126_000
    copies = random_genotypes(n, p // 500)
    risk = copies[:, :3].sum(axis=1) + np.random.default_rng(1).logistic(size=n)
    trait = 1 + (risk > np.median(risk))
    write_rows(f"{prefix}.fam", [(i, i, 0, 0, 2, trait[i]) for i in range(n)])
    write_rows(f"{prefix}.bim", [(1, f"s{j}", 0, j + 1, "A", "G") for j in range(p)])
    with prefix.with_suffix(".bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for index, row in enumerate(pack(copies)):
            bed.seek(3 + 500 * index * len(row))
            bed.write(row.tobytes())
        bed.truncate(3 + p * n // 4)
    assert prefix.with_suffix(".bed").stat().st_size > ADDRESS_SPACE * MB
    return prefix


@linux
@pytest.mark.parametrize(
    "call", ["qc --make-bed", "screen", "fit --lambda-grid auto:5:0.3 --lambda2-grid 0.1"]
)
def test_a_bed_larger_than_the_address_space(call, large, tmp_path):
    common = [*call.split(), "--bfile", large, "--threads", 1]
    for name, limits, more in [
        ("free", "true", []),
        ("tight", f"ulimit -v {ADDRESS_SPACE * 1024}", ["--memory", 240]),
    ]:
        done = under(limits, *common, *more, "--out", f"{name}/o", cwd=tmp_path)
        assert (done.returncode, done.stderr) == (0, "")
    assert json.loads((tmp_path / "tight/o.run.json").read_text())["peak_memory_mb"] <= 240
    tables = [path for path in tmp_path.glob("free/o.*") if path.suffix not in (".log", ".json")]
    assert tables
    for table in tables:
        assert table.read_bytes() == (tmp_path / "tight" / table.name).read_bytes()


def test_a_refusal_names_a_budget_that_does(tmp_path):
    call = ["fit", *STUDY, "--penalty", "lasso", "--memory"]
    refused = under("true", *call, 100, cwd=tmp_path)
    assert refused.returncode == 1 and "Read " not in refused.stdout
    needed = int(re.search(r"need about (\d+) MB; the budget is 100 MB", refused.stderr)[1])
    assert not list(tmp_path.iterdir())
    assert under("true", *call, needed, cwd=tmp_path).returncode == 0
    record = json.loads((tmp_path / "slsgwas.run.json").read_text())
    assert record["peak_memory_mb"] <= needed < 2 * record["peak_memory_mb"]


@linux
@pytest.mark.parametrize(("kind", "megabytes"), [("-v", 150), ("-v", 485), ("-d", 100)])
def test_a_ulimit_that_is_too_low_is_named(kind, megabytes, tmp_path):
    done = under(f"ulimit {kind} {megabytes * 1024}", "qc", *STUDY, "--threads", 6, cwd=tmp_path)
    assert done.returncode == 1
    assert re.fullmatch(f"Error: .* need about \\d+ MB.*\nRaise ulimit {kind}, .*\n", done.stderr)


class Ballast:
    def __init__(self):
        self.held = np.ones(100 * MB, np.uint8)
        memory.add_cache(self)

    def shed(self):
        self.held = None


def test_caches_give_way_and_unannounced_growth_is_stopped(monkeypatch):
    monkeypatch.setattr(memory, "SECONDS_BETWEEN_LOOKS", 0)
    monkeypatch.setattr(memory, "_next_look", 0)
    pool = Pool()
    memory.return_freed_memory()
    with memory.bounded(200 * MB, 1):
        cache = Ballast()
        assert 50 * MB < pool.room() < 100 * MB
        assert pool.fits(10 * MB) and cache.held is not None
        pool.require(150 * MB, "A step")
        assert cache.held is None and not pool.fits(250 * MB)
        with pytest.raises(api.InputError, match=r"A step would need about [34]\d\d MB"):
            pool.require(300 * MB, "A step")
        kept = []
        with pytest.raises(api.InputError, match="the budget is 200 MB"):
            pool.map(lambda _: kept.append(np.ones(MB, np.uint8)), range(1000))
        assert 150 < len(kept) < 250
    assert Pool().room() == Pool().memory


@pytest.mark.skipif(os.getuid() or not shutil.which("setpriv"), reason="it needs a user of its own")
@pytest.mark.parametrize(("most", "threads"), [(1, None), (6, None), (9, 1), (13, 2)])
def test_few_threads(most, threads, tmp_path):
    # The limit counts all of a user's threads, and does not bind root.
    user = ["setpriv", "--reuid", str(60_000 + os.getpid() % 5000)]
    user += ["--inh-caps", "+dac_override", "--ambient-caps", "+dac_override"]
    if subprocess.run([*user, "true"], capture_output=True).returncode:
        pytest.skip("this root cannot become another user")
    command = [*user, "prlimit", f"--nproc={most}", *COMMAND, "screen", *STUDY, "--threads", "4"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    if threads:
        assert (done.returncode, done.stderr) == (0, "") and f"threads {threads}," in done.stdout
    else:
        assert done.returncode == 1 and re.fullmatch(".*\nRaise ulimit -u.*\n", done.stderr)


def test_sigterm_ends_a_run_that_is_stuck_in_a_library(tmp_path):
    stuck = """
import ctypes
from slsgwas.runtime import budget, signals
signals.SECONDS_TO_ANSWER = 0.1
def deadlock(threads):
    mutex, libc = ctypes.create_string_buffer(64), ctypes.CDLL(None)
    libc.pthread_mutex_lock(mutex)
    print(flush=True)
    libc.pthread_mutex_lock(mutex)
budget.limit_libraries = deadlock
"""
    with script(stuck, "qc", *STUDY, cwd=tmp_path) as run:
        try:
            run.stdout.readline()
            run.terminate()
            assert run.wait(30) == 128 + signal.SIGTERM
        finally:
            run.kill()


def test_a_second_run_stops_and_a_killed_one_holds_nothing(tmp_path):
    waiting = "from slsgwas.cli.console import Console\nConsole.note = lambda *_: input('\\n')"
    with script(waiting, "qc", *STUDY, cwd=tmp_path, stdin=subprocess.PIPE) as first:
        try:
            first.stdout.readline()
            second = run_cli("screen", *STUDY, code=1, cwd=tmp_path)
        finally:
            first.kill()
    assert f"Another run (process {first.pid} on" in second.stderr and second.stdout == ""
    run_cli("screen", *STUDY, cwd=tmp_path)
    assert [path.name for path in tmp_path.glob(".*")] == [".slsgwas.slsgwas.json"]


@pytest.mark.parametrize("streams", ["| head -1", ">&-", "<&- >&- 2>&-", "2>&1 | true", ">o.log"])
def test_whatever_becomes_of_the_streams(streams, tmp_path):
    line = f'set -o pipefail; "$@" {streams}'
    command = ["bash", "-c", line, "bash", *COMMAND, "qc", *STUDY, "--maf", "0", "--out", "o"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert len((tmp_path / "o.variants.tsv").read_text().splitlines()) == 2001
    logs = {path.name: path.read_text() for path in tmp_path.glob("*.log")}
    assert logs.keys() == {"o.log", *["o.slsgwas.log"] * ("o.log" in streams)}
    assert logs.pop("o.slsgwas.log" if "o.log" in streams else "o.log").endswith(" s.\n")
    assert all(text.endswith(" that you gave here.\n") for text in logs.values())


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="polars checks only these")
def test_a_processor_without_avx2_is_told_the_fix(tmp_path):
    old = """
from importlib.machinery import SourceFileLoader
run = SourceFileLoader.exec_module
def patched(self, module):
    run(self, module)
    if module.__name__ == "polars._cpu_check":
        module._read_cpu_flags = lambda read=module._read_cpu_flags: read() | {"avx2": False}
SourceFileLoader.exec_module = patched
"""
    with script(
        old, "qc", *STUDY, cwd=tmp_path, env=os.environ | {"POLARS_FORCE_PKG": "32"}
    ) as run:
        error = run.communicate()[1]
    assert run.returncode == 1
    assert len(error.splitlines()) == 2 and "pip install 'polars[rtcompat]'" in error
