"""`python -m tests.simulation FIRST COUNT` runs that many seeds. A single seed is told step by step."""

import argparse
import sys
import time
from collections import Counter

from tests.simulation.cluster import Cluster

parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
parser.add_argument("first", type=int)
parser.add_argument("count", type=int)
arguments = parser.parse_args()
events, failed = Counter(), 0
for seed in range(arguments.first, arguments.first + arguments.count):
    try:
        events += Cluster(seed, trace=arguments.count == 1).run()
    except Exception as error:
        if arguments.count == 1:
            raise
        failed += 1
        print(f"seed {seed}: {error!r}"[:300], flush=True)
print(f"{arguments.count} seeds, {failed} failed, {time.process_time():.1f} s of CPU")
print(", ".join(f"{name} {number:,}" for name, number in sorted(events.items())))
sys.exit(bool(failed))
