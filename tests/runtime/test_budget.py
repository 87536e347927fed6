import os
import resource

import pytest

from slsgwas.runtime import budget
from slsgwas.runtime.budget import MB


@pytest.fixture(autouse=True)
def node(tmp_path, monkeypatch):
    """A machine with 64 cores and 64 GB, outside any job."""
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 2**24, "SC_PAGE_SIZE": 4096}.get)
    monkeypatch.setattr(resource, "getrlimit", lambda _: (resource.RLIM_INFINITY,) * 2)
    monkeypatch.setattr(budget, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(budget, "CGROUP_MEMBERSHIP", tmp_path / "membership")


@pytest.mark.parametrize(
    ("variables", "threads", "memory_mb"),
    [
        ({}, 4, 32_768),
        ({"SLURM_CPUS_PER_TASK": "10", "SLURM_MEM_PER_CPU": "500"}, 10, 4000),
        ({"SLURM_CPUS_ON_NODE": "2", "SLURM_MEM_PER_NODE": "1000"}, 2, 800),
        ({"NSLOTS": "8"}, 8, 32_768),
        ({"NSLOTS": "2", "SGE_HGR_m_mem_free": "1000.000M"}, 2, 800),
        ({"SGE_HGR_h_vmem": "2.5G", "SGE_HGR_m_mem_free": "lots"}, 4, 2048),
        ({"SGE_HGR_h_vmem": "2.5G", "NSLOTS": "2"}, 2, 4096),
        ({"PBS_RESC_MEM": "5gb"}, 4, 4096),
        ({"PBS_RESC_MEM": str(500 * MB)}, 4, 400),
        ({"LSB_CG_MEMLIMIT": hex(500 * MB)}, 4, 400),
        ({"NCPUS": "128"}, 64, 32_768),
        ({"LSB_DJOB_NUMPROC": "6", "NSLOTS": "many"}, 6, 32_768),
    ],
)
def test_schedulers(variables, threads, memory_mb):
    os.environ.update(variables)
    assert (budget.default_threads(), budget.default_memory()) == (threads, memory_mb * MB)


@pytest.mark.parametrize("kind", [resource.RLIMIT_RSS, resource.RLIMIT_DATA, resource.RLIMIT_AS])
def test_resource_limits(kind, monkeypatch):
    monkeypatch.setattr(
        resource, "getrlimit", lambda asked: (1000 * MB if asked == kind else -1, -1)
    )
    assert budget.default_memory() == 800 * MB


@pytest.mark.parametrize(
    "files",
    [
        {
            "membership": "0::/job/step",
            "job/cpu.max": "150000 100000",
            "job/memory.max": 1000 * MB,
            "job/step/cpu.max": "max 100000",
            "job/step/memory.max": "max",
        },
        {
            "membership": "3:cpu,cpuacct:/job\n2:memory:/job",
            "cpu/cpu.cfs_quota_us": -1,
            "cpu/cpu.cfs_period_us": 100000,
            "cpu/job/cpu.cfs_quota_us": 200000,
            "cpu/job/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": 2**63 - 4096,
            "memory/job/memory.limit_in_bytes": 1000 * MB,
        },
    ],
)
def test_cgroups(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (budget.default_threads(), budget.default_memory()) == (2, 800 * MB)
