"""Running `orbweave crawl` against a scripted web, and reading its summary and its URL log."""

import contextlib
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from crawler.base.domains import point_of
from tests.product import COMMAND, FAST, until
from tests.web import Web


def mapped(pages, sites=1):
    """A web of the responses in `pages`, by path or by (site, path). They may be changed while it runs."""
    return Web(lambda request: pages.get((request.site, request.path), pages.get(request.path)), sites)


def paths(web, site=None):
    """What was asked for, other than robots.txt, in order of name and with any repeats."""
    return sorted(r.path for r in web.requests if r.path != "/robots.txt" and site in (None, r.site))


def one_site_each(dispatchers):
    """The numbers of sites that belong to the first dispatcher, the second, and so on. None is over 19."""
    owners = [int.from_bytes(point_of(f"127.0.1.{site + 1}")) * dispatchers >> 128 for site in range(20)]
    return [owners.index(n) for n in range(dispatchers)]


def in_namespace(script):
    """The start of a command that runs `script` first, in a mount namespace of its own."""
    if not os.environ.get("CI") and subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode:
        pytest.skip("no mount namespaces")
    return ["unshare", "-rm", "sh", "-c", f'{script} && exec "$@"', "sh"]


def with_names(folder, names):
    """The start of a command for which these names resolve, to the first site, and no others do."""
    (folder / "hosts").write_text("".join(f"127.0.1.1 {name}\n" for name in names))
    (folder / "nsswitch.conf").write_text("hosts: files\n")
    return in_namespace(" && ".join(f"mount --bind {folder}/{name} /etc/{name}" for name in ("hosts", "nsswitch.conf")))


class Crawl(contextlib.AbstractContextManager):
    """One run, in a process group of its own. Later flags override the fast defaults."""

    def __init__(self, out, *words, before=(), defaults=FAST, **options):
        self.out, self._stderr = Path(out), Path(f"{out}.stderr")
        command = [*before, *COMMAND, "crawl", "--out", out, "--pools", 1, *defaults, *words]
        with self._stderr.open("w") as stderr:
            options = {"stdout": subprocess.PIPE, "stderr": stderr, "text": True, "start_new_session": True} | options
            self.process = subprocess.Popen(list(map(str, command)), **options)

    @property
    def stderr(self):
        return self._stderr.read_text()

    def finish(self, status=0):
        self.stdout = self.process.communicate(timeout=300)[0]
        assert self.process.returncode == status, self.stdout + self.stderr
        assert "Traceback" not in self.stderr + "".join(path.read_text() for path in self.out.glob("logs/*.log"))
        return self

    def count(self, label):
        """The number that the summary puts before `label`, or 0."""
        found = re.search(rf"^ *([\d,]+)  {re.escape(label)}(,|$)", self.stdout, re.MULTILINE)
        return int(found[1].replace(",", "")) if found else 0

    def log(self):
        texts = (path.read_text() for path in self.out.glob("logs/urls-*.log"))
        return [json.loads(line) for text in texts for line in text.split("\n")[:-1]]

    def members(self):
        """The live processes of this run, by the name of the file that they log to."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.getpgid(int(folder.name)) == self.process.pid:
                    found[(folder / "fd/2").readlink().stem] = int(folder.name)
        return found

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def __exit__(self, *_):
        if self.process.poll() is None or self.members():
            self.signal(signal.SIGKILL)
        self.process.wait()
        self.process.stdout.close()
        until(lambda: not self.members())


def crawl(out, *words, status=0, **options):
    with Crawl(out, *words, **options) as run:
        return run.finish(status)
