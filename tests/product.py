"""Running the real command, and reading what it leaves."""

import subprocess
import sys
import time
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator

COMMAND = [sys.executable, "-P", "-m", "dispatcher"]
LOOPBACK = ["--allow-net", "127.0.0.0/8"]
FAST = ["--delay", "0", "--ip-delay", "0", *LOOPBACK]


def orbweave(*words, timeout=120, **options):
    return subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, timeout=timeout, **options)


def archived(folder):
    """The URL of every response and revisit record in the finished WARC files, as another reader sees them."""
    urls = []
    for path in sorted(Path(folder).rglob("*.warc.gz")):
        with path.open("rb") as file:
            records = (record for record in ArchiveIterator(file) if record.rec_type in ("response", "revisit"))
            urls += [record.rec_headers["WARC-Target-URI"] for record in records]
    return urls


def until(condition, timeout=60):
    """Wait for `condition()` to give something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout} s"
        time.sleep(0.05)
    return result
