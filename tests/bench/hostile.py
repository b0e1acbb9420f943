"""Five hostile responses beside three ordinary sites, with all of a crawl's processes held to 1 GiB together.

python -m tests.bench.hostile    needs Linux and 3 GB of free disk
"""

import contextlib
import itertools
import re
import resource
import signal
import tempfile
import time
import zlib
from datetime import datetime
from pathlib import Path

from tests.e2e.crawls import Crawl
from tests.web import Web, page

CAP_BYTES, MB = 1 << 30, 10**6
SITES, PAGES = 3, 200


def bomb():
    packer = zlib.compressobj(9, wbits=31)
    head, block = (packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (b"<html>", b" " * 10 * MB))
    return head + block * 1000


def hostile():
    return {
        "a 5 GB download": (200, {"Content-Type": "video/mp4"}, itertools.repeat(bytes(MB), 5000)),
        "gzip that unpacks to 10 GB": page(text=bomb(), Content_Encoding="gzip"),
        "HTML nested 100,000 deep": page(text="<div>" * 100_000),
        "a million links": page(*(f"/outside/{n}" for n in range(MB))),
        "1 MB of headers": page(**{f"X_{n}": "x" * 1000 for n in range(1000)}),
    }


def peak_bytes(pid):
    with contextlib.suppress(OSError, TypeError):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
    return 0


def main():
    cases, peaks = hostile(), {}
    responses = list(cases.values())

    def answer(request):
        if request.path == "/robots.txt":
            return None
        if request.site < len(cases):
            return responses[request.site]
        time.sleep(0.02)
        n = int(request.path[3:])
        return page(f"/s/{min(n + 1, PAGES - 1)}", f"/s/{min(n + 20, PAGES - 1)}", text=f"page number{n}")

    with tempfile.TemporaryDirectory() as folder, Web(answer, len(cases) + SITES) as web:
        with Crawl(Path(folder, "out"), *(web.url(n, "/s/0") for n in range(len(cases) + SITES))) as run:
            while run.process.poll() is None:
                peaks |= {pid: max(peak_bytes(pid), peaks.get(pid, 0)) for pid in run.members().values()}
                if sum(peaks.values()) > CAP_BYTES:
                    run.signal(signal.SIGKILL)
                    raise SystemExit("over the cap")
                time.sleep(0.05)
            run.finish()
        log = {line["url"]: line for line in run.log()}
    for site, name in enumerate(cases):
        line, asked = log[web.url(site, "/s/0")], max(r.began for r in web.requests if r.site == site)
        took_s = datetime.fromisoformat(line["time"]).timestamp() - asked
        print(f"{name:28}{took_s:5.1f} s  {line.get('note') or line['reason']}")
    others = [request for request in web.requests if request.site >= len(cases)]
    times = sorted(request.began for request in others)
    pause_s = max(b - a for a, b in itertools.pairwise(times))
    print(f"Other sites: {len(others) - SITES} of {SITES * PAGES} pages; their longest pause was {pause_s:.1f} s")
    print(f"Peak memory, summed over {len(peaks)} processes: {sum(peaks.values()) >> 20} MiB")
    print(f"CPU time of the whole crawl: {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]):.1f} s")


if __name__ == "__main__":
    main()
