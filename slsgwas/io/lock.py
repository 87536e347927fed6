"""One run at a time under a prefix."""

import errno
import fcntl
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slsgwas.errors import SlsgwasError
from slsgwas.io.ownership import hidden

# From file systems that are mounted without locks.
UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def locked(prefix: Path) -> Iterator[None]:
    """Hold the prefix, and make its folder. A folder that is left empty goes again.

    The lock is the kernel's, so it ends with the process. NFS passes it to the server, provided
    that the file is open for writing.
    """
    path = hidden(prefix, "slsgwas.lock")
    made = [folder for folder in path.parents if not os.path.lexists(folder)]
    try:
        while (descriptor := _take(path, prefix)) is None:
            pass
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()
            os.close(descriptor)
    finally:
        with suppress(OSError):
            for folder in made:
                folder.rmdir()


def _take(path: Path, prefix: Path) -> int | None:
    """None if the last holder deleted the file just now."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b", 0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = file.read(200).decode(errors="replace") or "just started"
            raise SlsgwasError(
                f"Another run ({holder}) is writing {prefix}.*\n"
                "Wait for it to end, or choose another --out."
            ) from None
        except OSError as error:
            if error.errno not in UNSUPPORTED:
                raise
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                with suppress(OSError):  # so that a colleague can take it over after a kill
                    os.fchmod(file.fileno(), 0o664)
                file.truncate()
                file.write(f"process {os.getpid()} on {platform.node()}".encode())
                return os.dup(file.fileno())
    return None
