"""What the page store costs: writing, recovery, `pages get` among a million captures, and export."""

import hashlib
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import trio

from crawler.base.capture import Capture
from crawler.base.settings import CrawlSettings
from crawler.pages.recovery import recover
from crawler.pages.writer import WarcWriter

REQUEST = (
    b"GET /page HTTP/1.1\r\nHost: site.test\r\nUser-Agent: orbweave\r\nAccept: */*\r\nAccept-Encoding: gzip\r\n\r\n"
)


def page(rng):
    """32 kB of HTML with 80 anchors, 20 of them distinct."""
    words = ["".join(rng.choices("etaoinshrdlucmf", k=rng.randint(2, 9))) for _ in range(500)]
    parts = (f'<p>{" ".join(rng.choices(words, k=56))} <a href="/section/{n % 20}.html">more</a>' for n in range(80))
    return f"<!doctype html><title>{words[0]}</title>{''.join(parts)}".encode()


def url(number):
    return f"http://site{number % 997}.test/articles/{number}.html"


def capture(body, media_type="text/html"):
    head = f"HTTP/1.1 200 OK\r\nServer: nginx\r\nContent-Type: {media_type}\r\nContent-Length: {len(body)}\r\n\r\n"
    headers, digest = {"content-type": media_type}, hashlib.sha1(body).digest()
    return Capture("", 0, "192.0.2.1", REQUEST, head.encode(), 200, headers, body, len(body), digest, 0)


async def fill(folder, samples, count, crash=False):
    writer = WarcWriter(folder, CrawlSettings(), "bench")
    async with trio.open_nursery() as tasks:
        tasks.start_soon(writer.run)
        for number in range(count):
            each = samples[number % len(samples)]
            each.url, each.began = url(number), time.time()
            await writer.add(each)
            if number % 200 == 199:
                await writer.sync()
        tasks.cancel_scope.cancel()
    if crash:
        writer._main.file.close()
    else:
        await writer.close()


def cpu_s(work, *arguments):
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


# A child's peak memory counts what it was forked from, so a small process starts it.
MEASURE = """
import resource, subprocess, sys, time
began = time.monotonic()
subprocess.run([sys.executable, "-m", "dispatcher", "pages", *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
"""


def command(*words):
    """(wall seconds, CPU seconds with its workers, peak MB of its largest process)"""
    return tuple(map(float, subprocess.check_output([sys.executable, "-c", MEASURE, *words]).split()))


def main():
    rng = random.Random(1)
    pages = [capture(page(rng)) for _ in range(50)]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for what, samples in (("page", pages), ("JPEG", [capture(rng.randbytes(32_000), "image/jpeg")])):
            spent_s = cpu_s(trio.run, fill, root / what, samples, 4000)
            print(f"write, sync and index a {samples[0].size // 1000} kB {what}: {spent_s / 4000 * 1e6:.0f} µs of CPU")
        trio.run(fill, root / "more", pages, 20_000)
        for folder, count in (("page", 4000), ("more", 20_000)):
            wall_s, used_s, peak = command("export", root / folder)
            each_us = used_s / count * 1e6
            print(f"export {count:,} pages: {count / wall_s:,.0f} a second, {each_us:.0f} µs of CPU, {peak:.0f} MB")
        trio.run(fill, root / "many", [capture(b"<p>tiny")], 999_800, True)
        for state in ("a fifth of them in an open file", "all in finished files"):
            wall_s, used_s, _ = min(command("get", url(n), root / "many") for n in (5, 500_000, 999_000))
            print(f"get among a million captures, {state}: {wall_s:.2f} s, {used_s:.2f} s of CPU")
            if "open" in state:
                print(f"recover a file of 200,000 captures: {cpu_s(recover, root / 'many'):.2f} s of CPU")


if __name__ == "__main__":
    main()
