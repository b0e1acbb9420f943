"""A store's checkpoint on a shelf: its LevelDB files, which never change once written, and a manifest that names them.

Under CLUSTER/NAME/ lie `manifest`, `files/`, and `fence`: the map by which another took the dispatcher's ranges.
"""

import os
import shutil
from pathlib import Path

import msgspec

from crawler.base.errors import UserError
from crawler.base.settings import Config
from crawler.pages.shelf import open_shelf
from dispatcher.store import keys

_PART_BYTES = 1 << 20


class Manifest(msgspec.Struct):
    format: int
    files: dict[str, list[str]]  # each file's objects, in order


class Snapshots:
    """Every method blocks."""

    def __init__(self, config: Config, name: str) -> None:
        self._shelf, self._prefix = open_shelf(config.checkpoints, config.s3), f"{config.cluster}/{name}/"
        self._name = name
        self._stored: set[str] | None = None

    def save(self, copy: Path, sizes: dict[str, int], incarnation: str) -> None:
        """Upload what the shelf lacks of a frozen store. A log only grows, so it goes in parts."""
        shelf, prefix = self._shelf, self._prefix + "files/"
        if self._stored is None:
            self._stored = {name.removeprefix(prefix) for name in shelf.names(prefix)}
        files: dict[str, list[str]] = {}
        for name, size in sizes.items():
            step = max(size, 1) if name.endswith(".ldb") else _PART_BYTES
            # The number of a table that a crash cut short is used again, and CURRENT keeps its name.
            mark = (copy / name).stat().st_mtime_ns if name.endswith((".ldb", "CURRENT")) else 0
            files[name] = []
            with (copy / name).open("rb") as file:
                for start in range(0, size, step):
                    length = min(step, size - start)
                    files[name].append(part := f"{incarnation}-{name}-{mark}-{start}-{length}")
                    if part not in self._stored:
                        shelf.put(prefix + part, os.pread(file.fileno(), length, start))
                        self._stored.add(part)
        shelf.put(self._prefix + "manifest", msgspec.json.encode(Manifest(keys.FORMAT_VERSION, files)))
        for part in self._stored.difference(*files.values()):
            shelf.delete(prefix + part)
            self._stored.remove(part)

    def load(self, folder: Path) -> bool:
        """False if there is no checkpoint."""
        if (text := self._shelf.get(self._prefix + "manifest")) is None:
            return False
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for name, parts in msgspec.json.decode(text, type=Manifest).files.items():
            with (folder / Path(name).name).open("wb") as file:
                for part in parts:
                    if (data := self._shelf.get(f"{self._prefix}files/{part}")) is None:
                        raise UserError(f"the checkpoint of {self._name} changed while it was read")
                    file.write(data)
                file.flush()
                os.fsync(file.fileno())
        return True

    def fence(self) -> bytes | None:
        return self._shelf.get(self._prefix + "fence")

    def put_fence(self, stamp: bytes) -> None:
        self._shelf.put(self._prefix + "fence", stamp)
