"""Streaming seeds to a node, from the command line and from files. A bad seed is named, and the others go."""

import itertools
import re
import sys
from collections.abc import Iterator
from typing import IO

import trio

from crawler.base.seeds import Seed, parse_seed
from crawler.base.text import printable
from crawler.wire import admin_pb2 as pb
from crawler.wire.bridge import Channels
from dispatcher.cli.local.summary import Progress
from dispatcher.cli.seedfile import read_seeds

_BATCH, _BATCH_BYTES = 5000, 2 << 20
_SHOWN = 20
_PASSWORD = re.compile(r"(?<=:)[^\s:/@][^\s@]*+@")


def _seeds(urls: list[str], files: list[str]) -> Iterator[Seed | str]:
    """Seeds, and lines that name the bad ones."""
    for text in urls:
        yield seed if isinstance(seed := parse_seed(text), Seed) else f"bad seed {text[:200]}: {seed}"
    for path in files:
        for item in read_seeds(path):
            yield (
                item if isinstance(item, Seed) else f"bad seed at {path}, line {item.line}: {item.text}: {item.reason}"
            )


async def send_seeds(
    channels: Channels, address: str, urls: list[str], files: list[str], bad_file: IO[str] | None, progress: Progress
) -> tuple[int, int]:
    """Returns how many were accepted and how many were bad. With `bad_file`, only the first bad ones are printed."""
    seeds, accepted, bad = _seeds(urls, files), 0, 0

    def next_batch() -> list[str]:
        nonlocal bad
        batch, size = [], 0
        for seed in seeds:
            if isinstance(seed, Seed):
                batch.append(seed.url.removeprefix("https://") if seed.bare else seed.url)
                if len(batch) == _BATCH or (size := size + len(seed.url)) > _BATCH_BYTES:
                    break
                continue
            bad += 1
            line = printable(_PASSWORD.sub("REMOVED@", seed))
            if bad_file:
                print(line, file=bad_file)
            if bad <= _SHOWN or not bad_file:
                progress.clear()
                print(f"orbweave: {line}", file=sys.stderr)
        return batch

    async def send(batch: list[str]) -> None:
        nonlocal accepted
        request = pb.AddSeedsRequest(urls=batch)
        accepted += (await channels.call(address, "Admin/AddSeeds", request, pb.AddSeedsReply, 600, wait=True)).accepted

    batch: list[str] = []
    for turn in itertools.count():
        async with trio.open_nursery() as nursery:  # the next batch is read while this one is taken in
            if batch:
                nursery.start_soon(send, batch)
            batch = await trio.to_thread.run_sync(next_batch, abandon_on_cancel=True)
        if not batch:
            break
        if turn and turn % 20 == 0:
            progress.say(f"{accepted:,} seeds read")
    if bad > _SHOWN and bad_file:
        print(f"orbweave: {bad - _SHOWN:,} more bad seeds are in {printable(bad_file.name)}", file=sys.stderr)
    return accepted, bad
