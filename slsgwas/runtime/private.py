"""What keeps other users out of a cluster: throwaway keys, and no web server."""

import glob
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from distributed import Scheduler, Security, Worker

from slsgwas.errors import SlsgwasError
from slsgwas.files import File

CERTIFICATE, KEY = "certificate.pem", "key.pem"


class _WithoutHttp:
    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        """Dask opens a plain HTTP port even with its dashboard off. This opens none."""


class ClosedScheduler(_WithoutHttp, Scheduler):
    """A scheduler whose only port is the one under TLS."""


class ClosedWorker(_WithoutHttp, Worker):
    """A worker whose only port is the one under TLS."""


def mutual_tls(authority: File, certificate: File, key: File | None) -> Security:
    """Dask's settings for showing this certificate, and demanding one from the other side."""
    files = {"tls_ca_file": str(authority)}
    for role in ("client", "scheduler", "worker"):
        files[f"tls_{role}_cert"] = str(certificate)
        files[f"tls_{role}_key"] = str(key or certificate)
    return Security(require_encryption=True, **files)


def read_keys(folder: Path) -> Security:
    return mutual_tls(folder / CERTIFICATE, folder / CERTIFICATE, folder / KEY)


@contextmanager
def folder_of_keys(stem: Path, *, clear: bool) -> Iterator[Path]:
    """A new folder that only its owner can enter, with new keys in it.

    Its name starts with `stem`. With `clear`, such folders of killed runs are deleted first.
    """
    for old in stem.parent.glob(glob.escape(stem.name) + "?" * 8) if clear else ():
        shutil.rmtree(old, ignore_errors=True)
    with tempfile.TemporaryDirectory("", stem.name, stem.parent, True) as name:
        folder = Path(name).absolute()
        if folder.stat().st_mode & 0o077:
            raise SlsgwasError(
                f"The file system of {stem.parent} cannot keep the cluster's keys private.\n"
                "Choose an --out on one that has Unix permissions."
            )
        keys = Security.temporary().get_tls_config_for_role("worker")
        for file, text in [(CERTIFICATE, keys["cert"]), (KEY, keys["key"])]:
            (folder / file).touch(0o600)
            (folder / file).write_text(text)
        yield folder
