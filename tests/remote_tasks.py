"""Tasks for tests of clusters, in a module that workers can import."""

import os
import signal
import time

import polars as pl
from threadpoolctl import threadpool_info

from slsgwas.errors import InputError
from slsgwas.kernels.primitives import variant


def describe(shared, item):
    time.sleep(0.02)  # so that both workers get a turn
    blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    return {"pid": os.getpid(), "kernel": variant(), "threads": {pl.thread_pool_size(), *blas}}


def refuse(shared, item):
    raise InputError(shared)


def die(shared, item):
    os.kill(os.getpid(), signal.SIGKILL)
