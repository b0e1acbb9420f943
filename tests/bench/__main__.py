"""Every benchmark, or one with its cases: python -m tests.bench [NAME [CASE...]]"""

import subprocess
import sys

ALL = ("crawls", "daemons", "fetch", "pages", "feed", "report", "closure", "freshness", "hostile")

for words in [sys.argv[1:]] if sys.argv[1:] else [[name] for name in ALL]:
    print(f"== {words[0]}", flush=True)
    subprocess.run([sys.executable, "-m", f"tests.bench.{words[0]}", *words[1:]], check=True)
