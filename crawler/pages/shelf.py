"""Named blobs in a folder or under an S3 prefix. Every call blocks; a put is atomic and durable."""

import abc
import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from crawler.base import disk
from crawler.base.errors import UserError
from crawler.base.settings import S3Settings


class ShelfError(UserError):
    """Any failure of a shelf."""


class Shelf(abc.ABC):
    """Names may hold "/". Safe to use from several threads."""

    location: str

    @abc.abstractmethod
    def put(self, name: str, data: bytes) -> None: ...

    @abc.abstractmethod
    def put_file(self, name: str, path: Path) -> None: ...

    @abc.abstractmethod
    def get(self, name: str) -> bytes | None: ...

    @abc.abstractmethod
    def read(self, name: str, offset: int, size: int) -> tuple[bytes, int] | None:
        """Up to `size` bytes (above 0), and the size of the whole; None if there is no such name."""

    @abc.abstractmethod
    def names(self, prefix: str = "") -> Iterator[str]:
        """The names that begin with `prefix`, at any depth, sorted."""

    @abc.abstractmethod
    def delete(self, name: str) -> None:
        """A missing name is no error."""


class Folder(Shelf):
    def __init__(self, location: str) -> None:
        self.location = location
        self.path = Path(location)

    @contextlib.contextmanager
    def _explained(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ShelfError(f"{error.filename or self.path / name}: {error.strerror}") from None

    def put(self, name: str, data: bytes) -> None:
        with self._explained(name):
            disk.make_folder((self.path / name).parent)
            with disk.replacing(self.path / name) as file:
                file.write(data)

    def put_file(self, name: str, path: Path) -> None:
        target = self.path / name
        with self._explained(""), open(path, "rb") as original:
            disk.make_folder(target.parent)
            with disk.replacing(target) as file:
                shutil.copyfileobj(original, file, 2**20)

    def get(self, name: str) -> bytes | None:
        with self._explained(name), contextlib.suppress(FileNotFoundError):
            return (self.path / name).read_bytes()
        return None

    def read(self, name: str, offset: int, size: int) -> tuple[bytes, int] | None:
        with self._explained(name):
            try:
                descriptor = os.open(f"{self.location}/{name}", os.O_RDONLY)
            except FileNotFoundError:
                return None
            try:
                return os.pread(descriptor, size, offset), os.fstat(descriptor).st_size
            finally:
                os.close(descriptor)

    def names(self, prefix: str = "") -> Iterator[str]:
        def fail(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                raise error

        found = []
        with self._explained(prefix):
            for folder, _, files in os.walk(self.path / prefix.rpartition("/")[0], onerror=fail):
                above = "".join(f"{part}/" for part in Path(folder).relative_to(self.path).parts)
                found += [above + file for file in files if not (file.startswith(".") and file.endswith(disk.PART))]
        return iter(sorted(name for name in found if name.startswith(prefix)))

    def delete(self, name: str) -> None:
        with self._explained(name):
            (self.path / name).unlink(missing_ok=True)


def open_shelf(location: str, s3: S3Settings) -> Shelf:
    """Touches neither disk nor network: a wrong location shows at first use."""
    if location.startswith("s3://"):
        from crawler.pages.bucket import Bucket

        return Bucket(location, s3)
    if "://" in location:
        raise ShelfError(f"{location}: expected a folder or s3://bucket/prefix")
    return Folder(location)
