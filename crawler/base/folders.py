"""State folders: one holder at a time, and files that are whole or absent."""

import fcntl
import os
from pathlib import Path
from typing import IO

from crawler.base.errors import UserError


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


def write_whole(path: Path, content: bytes) -> None:
    draft = path.with_name(path.name + ".new")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
