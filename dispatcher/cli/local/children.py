"""The processes of a crawl. A child reads its job from standard input, stops on one more byte, and dies with the pipe.

It takes no signal, so Ctrl-C reaches only the parent, which stops pools before dispatchers. If it cannot go on, it
writes the reason to standard output. Children are forked, so that they share the slow imports, but only until the
parent loads grpc, which does not survive a fork.
"""

import contextlib
import ctypes
import gc
import importlib
import io
import os
import pickle
import signal
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from crawler.base.errors import explain
from crawler.base.settings import Config

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1
_FOR_ALL, _FOR_POOLS = ("trio", "crawler.wire.spider_pb2"), ("crawler.archivist", "crawler.fetch.fetcher")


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


class Child:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.start()

    def start(self) -> None:
        """Also to replace one that has ended."""
        (stdin, orders), (complaints, stdout) = os.pipe(), os.pipe()
        self._orders, self.complaints = io.FileIO(orders, "w"), io.FileIO(complaints)
        self.status: int | None = None
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)  # the child inherits it
        try:
            with io.FileIO(stdin), io.FileIO(stdout, "w"), self.job.log.open("ab") as log:
                self._pid = _launch(self.job, (stdin, stdout, log.fileno()))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self.send(pickle.dumps(self.job))

    def send(self, data: bytes) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._orders.write(data)

    def has_ended(self, *, wait: bool = False) -> bool:
        if self.status is None:
            pid, status = os.waitpid(self._pid, 0 if wait else os.WNOHANG)
            self.status = os.waitstatus_to_exitcode(status) if pid else None
        return self.status is not None

    def kill(self) -> None:
        if self.status is None:
            os.kill(self._pid, signal.SIGKILL)

    def complaint(self) -> str:
        """Once it has ended."""
        return self.complaints.readall().decode(errors="replace").strip()


def _launch(job: Job, streams: tuple[int, int, int]) -> int:
    if "grpc" in sys.modules or sys.platform != "linux":
        command = [sys.executable, "-P", "-c", f"import {__name__} as child; child.main()"]
        actions = [(os.POSIX_SPAWN_DUP2, stream, n) for n, stream in enumerate(streams)]
        return os.posix_spawn(sys.executable, command, os.environ, file_actions=actions)
    for module in _FOR_ALL + _FOR_POOLS * bool(job.pool):
        importlib.import_module(module)
    if pid := os.fork():
        return pid
    try:
        for n, stream in enumerate(streams):
            os.dup2(stream, n)
        os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
        main()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # never back into the parent's frames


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


def main() -> NoReturn:
    gc.disable()  # imports make much that lives, and no garbage
    if sys.platform == "linux":  # a child that is stalled would not notice the pipe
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
