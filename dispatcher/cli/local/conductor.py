"""The parent of a crawl: its general dispatcher, which seeds it, watches its processes, and ends it."""

import argparse
import signal
import sys
import time
from pathlib import Path

import trio

from crawler.base import logs
from crawler.base.errors import Refusal, UserError
from crawler.base.settings import Config
from crawler.wire import peer_pb2 as pb
from dispatcher.cli.local import blocks, budget
from dispatcher.cli.local.children import SIGNALS, Child
from dispatcher.cli.local.summary import Progress, summarise
from dispatcher.cli.seeding import send_seeds
from dispatcher.general.daemon import General

_STILLBORN = 5  # a pool that dies so often in a row, with no work in between, will not get better
_POOL_STOP_S, _DISPATCHER_STOP_S = 10, 120
_ECHO_S = 0.2  # a wrapper such as timeout or make passes on a signal that we have had already


def conduct(config: Config, children: list[Child], args: argparse.Namespace) -> int:
    began = time.monotonic()
    conductor = Conductor(config, children, args)
    with (args.out / "logs/general.log").open("a") as file:
        logs.redirect(file)
        try:
            trio.run(conductor.run)
        finally:
            conductor.progress.clear()
            for child in children:
                child.kill()
                child.has_ended(wait=True)
    if conductor.aborted:
        print("orbweave: stopped at once; run the same command to go on", file=sys.stderr)
        return 130
    if any(child.status for child in children):
        from crawler.pages.recovery import recover

        recover(Path(config.page_store))
    return summarise(conductor.replies, conductor.stopped, time.monotonic() - began, args.out)


class Conductor:
    def __init__(self, config: Config, children: list[Child], args: argparse.Namespace) -> None:
        self._config, self._children, self._args = config, children, args
        self._addresses = [node.address for node in config.dispatchers.values()]
        self._given = [0] * len(self._addresses)
        self.replies = [pb.SteerReply() for _ in self._addresses]
        self.progress, self.stopped, self.aborted, self._failure = Progress(), "", False, ""

    async def run(self) -> None:
        self._general = General(self._config, daemon=False)
        under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        with trio.open_signal_receiver(*(n for n in SIGNALS if n != signal.SIGHUP or not under_nohup)) as signals:
            async with self._general.serving(), trio.open_nursery() as outer:
                async with trio.open_nursery() as self._crawling:

                    async def interrupt() -> None:
                        self._stop("Ctrl-C" if await anext(signals) == signal.SIGINT else "a signal")
                        echo_until = trio.current_time() + _ECHO_S
                        self.progress.say("Stopping; press Ctrl-C again to stop at once, which loses nothing either.")
                        while await anext(signals) != signal.SIGINT or trio.current_time() < echo_until:
                            pass
                        self.aborted = True
                        outer.cancel_scope.cancel()

                    outer.start_soon(interrupt)
                    for child in self._children:
                        self._crawling.start_soon(self._watch, child)
                    self._crawling.start_soon(self._crawl)
                await self._end()
                outer.cancel_scope.cancel()
        if self._failure:
            raise UserError(self._failure)

    def _stop(self, why: str) -> None:
        if not self._crawling.cancel_scope.cancel_called:
            self.stopped = why
            self._crawling.cancel_scope.cancel()

    @staticmethod
    async def _ended(child: Child) -> None:
        await trio.lowlevel.wait_readable(child.complaints)
        while not child.has_ended():
            await trio.sleep(0.002)

    async def _watch(self, child: Child) -> None:
        """A pool that crashes is replaced. Anything else that goes wrong ends the crawl."""
        deaths, commits = 0, -1
        while True:
            await self._ended(child)
            before, commits = commits, sum(reply.commit for reply in self.replies)
            deaths = deaths + 1 if commits == before else 1
            if (complaint := child.complaint()) or not child.job.pool or deaths >= _STILLBORN:
                self._failure = complaint or f"a process ended with status {child.status}; see {child.job.log}"
                return self._stop("a failure")
            logs.log("pool_died", status=child.status, log=child.job.log.name)
            child.start()

    async def _poll(self, finish: bool = False) -> None:
        async def ask(n: int) -> None:
            request = pb.SteerRequest(allowance=self._given[n], finish=finish)
            call = self._general.channels.call
            self.replies[n] = await call(self._addresses[n], "Peer/Steer", request, pb.SteerReply, 3600, wait=True)

        async with trio.open_nursery() as nursery:
            for n in range(len(self._addresses)):
                nursery.start_soon(ask, n)

    async def _crawl(self) -> None:
        try:
            await self._seed()
            await self._steer()
        except* Refusal as group:
            await trio.sleep(2)  # a dispatcher that has died says why, and that cancels this
            raise group.exceptions[0] from None

    async def _seed(self) -> None:
        """Nothing is fetched until every dispatcher has the whole scope, or links would be judged by a part of it."""
        args, channels = self._args, self._general.channels
        await blocks.apply(args.out, channels, self._addresses[0])
        with (path := args.out / "logs/bad-seeds.txt").open("w") as file:
            _, bad = await send_seeds(channels, self._addresses[0], args.urls, args.seeds, file, self.progress)
        if not bad:
            path.unlink()
        pools = len(self._children) // len(self._addresses) - 1
        while True:
            await self._poll()
            if all(reply.ready and reply.pools >= pools for reply in self.replies):
                return
            await trio.sleep(0.01)

    async def _steer(self) -> None:
        settings, began, quiet = self._config.crawl, trio.current_time(), None
        while True:
            self._given = budget.allowances(settings, self._given, self.replies)
            await self._poll()
            elapsed_s, busy = trio.current_time() - began, any(reply.busy for reply in self.replies)
            commits = None if busy else [reply.commit for reply in self.replies]
            if commits and commits == quiet:
                await self._poll(finish=True)
                return self._stop("")
            quiet = commits
            if busy:
                if flag := budget.spent(settings, self.replies, elapsed_s):
                    return self._stop(flag)
                self.progress.show(self.replies, elapsed_s)
                near_end = (
                    sum(reply.urls.get("queued", 0) for reply in self.replies) < 500
                    or self._given[0] < budget.UNLIMITED
                )
                await trio.sleep((0.05 if near_end else 0.2) * len(self.replies) ** 0.5)

    async def _end(self) -> None:
        """Pools hand in their work and close their files; then the dispatchers give their last figures."""
        await self._stop_children(pools=True)
        if self.stopped and not self._failure:
            with trio.move_on_after(10):
                await self._poll()
        await self._stop_children(pools=False)

    async def _stop_children(self, *, pools: bool) -> None:
        children = [child for child in self._children if bool(child.job.pool) == pools and not child.has_ended()]
        for child in children:
            child.send(b".")
        with trio.move_on_after(_POOL_STOP_S if pools else _DISPATCHER_STOP_S):
            for child in children:
                await self._ended(child)
                self._failure = self._failure or child.complaint()
        for child in children:
            child.kill()  # if it is stalled
