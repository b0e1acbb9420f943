"""CPU time and peak memory of `orbweave locality` on 1 GB of logs of each shape.

Usage: python -m tests.bench.report [MEGABYTES [SHAPE...]]
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta

NAMES = ["east", "west", "north"]
START = datetime(2027, 1, 2, tzinfo=UTC)
BASIC = ["event", "time", "dispatcher", "pages", "links", "same_domain", "in_range", "off_range", "forwarded"]


def line(name, tick, **changes):
    """What a dispatcher logs after `tick` steps of 10 s, in each of which it finds 1,000 links."""
    peer = {"off_range": 50 * tick, "forwarded": 20 * tick, "forwarded_bytes": 400 * tick}
    return {
        "event": "locality",
        "time": (START + timedelta(seconds=10 * tick)).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "dispatcher": name, "cluster": "orbweave", "incarnation": "9f2c", "epoch": 0, "share": 1 / 3, "scope": "all",
        "pages": 50 * tick, "links": 1000 * tick, "same_domain": 850 * tick, "in_range": 900 * tick,
        "off_range": 100 * tick, "forwarded": 40 * tick, "forwarded_bytes": 800 * tick, "ratio": 0.9,
        "out_of_scope": 250 * tick, "link_bytes": 50_000 * tick, "off_range_bytes": 5000 * tick,
        "forwarded_plain_bytes": 2000 * tick, "expected_in_range": 900.0 * tick, "hashed_in_range": 1000 / 3 * tick,
        "peers": {other: peer for other in NAMES if other != name},
        "kinds": {"page": {"links": 1000 * tick, "off_range": 100 * tick}},
        "leaks": [[f"{name}{n}.example", f"cdn{n}.example", (20 - n) * tick // 3] for n in range(20)],
    } | changes  # fmt: skip


def compact(value):
    return json.dumps(value, separators=(",", ":")) + "\n"


def journal_entry(value):
    return compact({"__CURSOR": "s=0", "_HOSTNAME": "node", "MESSAGE": compact(value).strip(), "_PID": "7"})


OTHER = compact({"event": "lease", "time": "2027-01-02T10:00:00.123Z", "host": "www.example.org", "urls": 12}) * 200
SHAPES = {
    "mixed": lambda value: OTHER + compact(value),
    "locality": compact,
    "journal": lambda value: "Jan 02 10:00:00 node orbweave[7]: " + compact(value),
    "journal-json": journal_entry,
    "basic": lambda value: compact({key: value[key] for key in [*BASIC, "forwarded_bytes", "ratio"]}),
}


def measure(shape, megabytes):
    with tempfile.NamedTemporaryFile("w", suffix=".log") as log:
        written = 0
        for tick in itertools.count(1):
            written += log.write("".join(SHAPES[shape](line(name, tick)) for name in NAMES))
            if written >= megabytes * 10**6:
                break
        log.flush()
        command = [sys.executable, "-m", "dispatcher", "locality", "--json", log.name]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            total = json.load(child.stdout)["total"]
            used = os.wait4(child.pid, 0)[2]
    assert total["links"] == 3000 * tick
    print(f"{shape:13} {3 * tick:>9,} lines {used.ru_utime + used.ru_stime:5.1f} s {used.ru_maxrss / 1000:4.0f} MB")


if __name__ == "__main__":
    for shape in sys.argv[2:] or SHAPES:
        measure(shape, int(sys.argv[1]) if sys.argv[1:] else 1000)
