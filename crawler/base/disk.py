"""Files that change all at once or not at all, and the locks by which a process owns one, or a folder."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from crawler.base.errors import UserError

PART = ".part"


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def _is_at(file: IO[bytes], path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False


def create_locked(path: Path) -> IO[bytes]:
    """An empty, unbuffered file that is ours until it is closed."""
    while True:
        file = open(path, "ab", buffering=0)  # noqa: SIM115
        fcntl.flock(file, fcntl.LOCK_EX)
        if _is_at(file, path):  # whoever held the lock may have renamed or removed it
            file.truncate(0)
            return file
        file.close()


@contextlib.contextmanager
def claimed(path: Path, *, wait: bool = False) -> Iterator[IO[bytes] | None]:
    """The file at `path`, locked; None if it is gone or, unless we `wait`, another's."""
    with contextlib.ExitStack() as stack:
        while True:
            try:
                file = stack.enter_context(open(path, "r+b"))
                fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except (FileNotFoundError, BlockingIOError):
                break
            if _is_at(file, path):
                yield file
                return
        yield None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """What is written becomes `path`, durably, if the block ends well. The next try reuses what a killed one left."""
    part = path.with_name(f".{path.name}{PART}")
    with create_locked(part) as lock:
        try:
            with open(part, "wb") as file:
                yield file
            with contextlib.suppress(FileNotFoundError, PermissionError):  # root may mend a service's files
                before = path.stat()
                os.fchmod(lock.fileno(), before.st_mode)
                os.fchown(lock.fileno(), before.st_uid, before.st_gid)
            os.fsync(lock.fileno())
            part.rename(path)
        except BaseException:
            part.unlink(missing_ok=True)
            raise
    sync_folder(path.parent)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def hold(folder: Path, rival: str) -> IO[bytes]:
    """Lock a folder for as long as the returned file, or a child's copy of it, is open."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = (folder / "lock").open("ab")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise UserError(f"{folder} is in use by {rival}") from None
    return lock
