"""The processes of a crawl. A child reads its job from standard input, stops on one more byte, and dies with the pipe.

It takes no signal, so Ctrl-C reaches only the parent, which stops pools before dispatchers. If it cannot go on, it
writes the reason to standard output.
"""

import contextlib
import io
import os
import pickle
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from crawler.base.errors import explain
from crawler.base.settings import Config

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True, slots=True)
class Job:
    config: Config
    dispatcher: str
    pool: int  # 0 for the dispatcher itself
    logs: Path
    opened: list[tuple[str, int]]
    refresh: bool

    @property
    def log(self) -> Path:
        return self.logs / (
            f"pool-{self.dispatcher}-{self.pool}.log" if self.pool else f"dispatcher-{self.dispatcher}.log"
        )


@dataclass(slots=True)
class Child:
    job: Job
    process: subprocess.Popen[bytes]

    def send(self, data: bytes) -> None:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(data)

    def complaint(self) -> str:
        """Once it has ended."""
        assert self.process.stdout
        return self.process.stdout.read().decode(errors="replace").strip()


def start(job: Job) -> Child:
    command = [sys.executable, "-P", "-c", f"import {__name__} as child; child.main()"]
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)  # the child inherits it
    try:
        with job.log.open("ab") as log:
            process = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    child = Child(job, process)
    child.send(pickle.dumps(job))
    return child


async def _until_told(*_: object) -> None:
    import trio

    await trio.lowlevel.wait_readable(0)
    if not os.read(0, 1):
        os._exit(1)


async def _work(job: Job) -> None:
    import trio

    if job.pool:
        from crawler.pool import Pool

        async with trio.open_nursery() as nursery:
            nursery.start_soon(Pool(job.config, job.dispatcher, job.opened, daemon=False).run, stop := trio.Event())
            await _until_told()
            stop.set()
    else:
        from dispatcher.regional import daemon
        from dispatcher.regional.node import Mode

        await daemon.run(job.config, job.dispatcher, Mode(daemon=False, refresh=job.refresh), _until_told, job.logs)


def main() -> None:
    import gc

    gc.disable()  # imports make much that lives, and no garbage
    if sys.platform == "linux":  # a child that is stalled would not notice the pipe
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    job = pickle.load(io.BufferedReader(io.FileIO(0, closefd=False), 1))  # whole reads, and none past the job
    import trio

    try:
        trio.run(_work, job)
    except Exception as error:
        if (line := explain(error)) is None:
            raise
        os.write(1, line.encode(errors="replace"))
        os._exit(1)
    os._exit(0)  # all is closed, and unloading the modules takes a tenth of a second
