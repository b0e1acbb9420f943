"""Moving finished WARC files from a pool's folder to a shelf. Nothing leaves the disk before the shelf has it.

The index goes first, so a WARC file on the shelf always has one.
"""

from collections.abc import Callable
from pathlib import Path

import trio

from crawler.base import disk
from crawler.pages import index
from crawler.pages.shelf import Folder, Shelf, ShelfError

POLL_S, MAX_RETRY_S, FLUSH_S = 0.5, 4.0, 20.0


def _move(paths: list[Path], shelf: Shelf, wait: bool) -> None:
    for path in paths:
        with disk.claimed(path, wait=wait) as file:
            if file:
                beside = path.with_name(path.name.removesuffix(index.WARC) + index.INDEX)
                if beside.exists():  # if not, a pool died after uploading both
                    shelf.put_file(beside.name, beside)
                shelf.put_file(path.name, path)
                beside.unlink(missing_ok=True)
                path.unlink()


async def _attempt(folder: Path, shelf: Shelf, wait: bool) -> str:
    """What went wrong, or ""."""
    if isinstance(shelf, Folder) and shelf.path.resolve() == folder.resolve():
        return ""
    try:
        if paths := sorted(folder.glob("*" + index.WARC)):
            await trio.to_thread.run_sync(
                _move, paths, shelf, wait, abandon_on_cancel=True, limiter=trio.CapacityLimiter(1)
            )
    except (ShelfError, OSError) as error:
        return str(error)
    return ""


async def upload(folder: Path, shelf: Shelf, warn: Callable[[str], None]) -> None:
    """Runs until cancelled. Warns when an outage begins and when it is over."""
    pause_s, failing = POLL_S, False
    while True:
        trouble = await _attempt(folder, shelf, wait=False)
        if trouble and not failing:
            warn(f"cannot upload, so finished WARC files wait in {folder}: {trouble}")
        elif failing and not trouble:
            warn(f"uploads to {shelf.location} work again")
        failing = bool(trouble)
        pause_s = min(2 * pause_s, MAX_RETRY_S) if failing else POLL_S
        await trio.sleep(pause_s)


async def flush(folder: Path, shelf: Shelf) -> bool:
    """One last attempt, of at most FLUSH_S. True if no finished file is left."""
    with trio.move_on_after(FLUSH_S):
        return not await _attempt(folder, shelf, wait=True)
    return False
