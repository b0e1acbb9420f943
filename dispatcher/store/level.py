"""LevelDB as a `Disk`, with its lock and its format version."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import plyvel

from crawler.base.errors import UserError
from dispatcher.store import keys
from dispatcher.store.store import Row


class LevelDisk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        with self._explained():
            self._db = plyvel.DB(
                str(folder),
                create_if_missing=True,
                bloom_filter_bits=10,
                write_buffer_size=32 << 20,
                lru_cache_size=32 << 20,
                max_file_size=8 << 20,
            )
        self.get = self._db.get
        version = self.get(keys.VERSION)
        if version is None:
            self.write({keys.VERSION: b"%d" % keys.FORMAT_VERSION}, sync=True)
        elif int(version) > keys.FORMAT_VERSION:
            self.close()
            raise UserError(
                f"the store in {folder} has format {int(version)}, and this release reads up to "
                f"{keys.FORMAT_VERSION}; upgrade orbweave"
            )

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except plyvel.Error as error:
            text = os.fsdecode(error.args[0])
            if "/LOCK" in text and ("unavailable" in text or "already held" in text):
                raise UserError(f"the store in {self.folder} is in use by another process") from None
            raise UserError(f"cannot use the store in {self.folder}: {text.rpartition(': ')[2]}") from None

    def scan(self, start: bytes, stop: bytes, limit: int) -> list[Row]:
        with self._db.iterator(start=start, stop=stop, fill_cache=limit < 1000) as rows:
            return list(itertools.islice(rows, limit))

    def write(self, changes: dict[bytes, bytes | None], sync: bool) -> None:
        batch = self._db.write_batch(sync=sync)
        put, delete = batch.put, batch.delete
        for key in sorted(changes):  # LevelDB takes neighbours in faster
            if (value := changes[key]) is None:
                delete(key)
            else:
                put(key, value)
        with self._explained():
            batch.write()

    def freeze(self, copy: Path) -> dict[str, int]:
        """Hard-link the store's files into `copy`; returns how much of each belongs to this moment.

        The caller must not write meanwhile. Compaction may, but it deletes a file only after the manifest has
        grown, so the files are a whole store if the manifest has not.
        """
        while True:
            shutil.rmtree(copy, ignore_errors=True)
            copy.mkdir()
            manifest = self.folder / (self.folder / "CURRENT").read_text().strip()
            before, sizes = manifest.stat().st_size, {}
            with contextlib.suppress(FileNotFoundError):
                for path in self.folder.iterdir():
                    if path.suffix in (".ldb", ".log") or path.name in ("CURRENT", manifest.name):
                        os.link(path, copy / path.name)
                        sizes[path.name] = path.stat().st_size
                if manifest.stat().st_size == before:
                    return sizes

    def close(self) -> None:
        self._db.close()
