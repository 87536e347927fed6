"""A worker of a cluster that slsgwas starts: `python -m slsgwas.runtime.worker`."""

import argparse
import asyncio
import os
from pathlib import Path

lazy import dask

from slsgwas.runtime import budget
lazy from slsgwas.runtime.private import ClosedWorker, read_keys


async def serve(given: argparse.Namespace) -> None:
    """Run tasks until the scheduler goes."""
    budget.limit_libraries(given.nthreads)  # before Dask imports NumPy
    dask.config.set({"distributed.worker.profile.enabled": False})
    async with ClosedWorker(
        given.scheduler,
        security=read_keys(given.folder),
        nthreads=given.nthreads,
        host=given.host,
        interface=given.interface,
        death_timeout=given.death_timeout,
        local_directory=given.folder,  # Dask imports from it, so it too must be private
        memory_limit=0,  # tasks are sized to the budget, and there is nothing to spill
    ) as worker:
        await worker.finished()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler")
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--nthreads", type=int, required=True)
    parser.add_argument("--death-timeout", type=float, default=60)
    parser.add_argument("--host")
    parser.add_argument("--interface")
    budget.limit_allocators()
    asyncio.run(serve(parser.parse_known_args()[0]))  # dask-jobqueue adds flags of its own
    os._exit(0)  # without waiting for a task that is still running


if __name__ == "__main__":
    main()
