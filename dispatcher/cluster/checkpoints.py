"""Taking checkpoints, and coming back from one: in another dispatcher's place, or in one's own on a new disk.

The taker writes a fence and then reads the manifest; the owner writes the manifest and then reads the fence. So
no owner tells a sender that links are covered by a checkpoint that its successor has not seen.
"""

import contextlib
import math
import secrets
import shutil
from pathlib import Path

import trio

from crawler.base.errors import UserError
from crawler.base.logs import Trouble, log
from crawler.base.process import clock
from crawler.base.settings import Config
from crawler.wire import peer_pb2 as pb
from dispatcher.admin.answers import Answers
from dispatcher.cluster.losses import stored_files
from dispatcher.cluster.snapshots import Snapshots
from dispatcher.exchange.revival import renew_identity, requeue_unstored
from dispatcher.regional.bell import Bell
from dispatcher.regional.node import Node
from dispatcher.store.keys import Span
from dispatcher.store.level import LevelDisk
from dispatcher.store.store import Store


def _fetch_store(config: Config, name: str, folder: Path, spans: list[Span] | None, now: float) -> bool:
    """Make a store in `folder` from a dispatcher's checkpoint; False if it has none. Blocks."""
    if not Snapshots(config, name).load(folder):
        return False
    with contextlib.closing(LevelDisk(folder)) as disk:
        for _ in requeue_unstored(Store(disk), config, name, spans, stored_files(config).__contains__, now):
            pass
    return True


def restore_own(config: Config, name: str, folder: Path) -> None:
    """An empty store must not take the place, and overwrite the checkpoint, of one that was lost."""
    draft = folder.with_name("restoring")
    if _fetch_store(config, name, draft, None, clock()):
        with contextlib.closing(LevelDisk(draft)) as disk:
            renew_identity(Store(disk), secrets.token_hex(8))
        draft.rename(folder)
        log("restored", dispatcher=name, checkpoints=config.checkpoints)


class Checkpoints:
    def __init__(self, node: Node, disk: LevelDisk, answers: Answers, bell: Bell) -> None:
        self._node, self._disk, self._answers, self._bell = node, disk, answers, bell
        self._snapshots = Snapshots(node.agreement.config, node.name)
        self._wanted = node.ledger.commit
        self.failure = ""  # of the last attempt
        node.checkpointed = 0
        node.leases.pauses["fence"] = "looking for a fence beside its checkpoint"

    async def cover(self, commit: int, within_s: float) -> bool:
        """Ask for a checkpoint that holds this commit, and wait for it."""
        self._wanted = max(self._wanted, commit)
        self._bell.ring()
        with trio.move_on_after(within_s):
            while (self._node.checkpointed or 0) < commit:
                await self._bell.wait(within_s)
            return True
        return False

    async def run(self) -> None:
        node, trouble = self._node, Trouble("checkpoint_failed")
        with contextlib.suppress(UserError):  # with the shelf down, peers and the general dispatcher still tell us
            await self._check_fence()
        del node.leases.pauses["fence"]
        self._bell.ring()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._take_over)
            while True:
                due_at = self._answers.checkpointed_at + node.agreement.config.checkpoint_every
                if max(self._wanted, node.moves.frozen_commit) <= (node.checkpointed or 0) and node.clock() < due_at:
                    await self._bell.wait(due_at - node.clock())
                    continue
                try:
                    await self._take()
                    self.failure = ""
                    trouble.clear()
                except (UserError, OSError) as error:
                    self.failure = str(error)
                    trouble.note(error)
                    await trio.sleep(2)

    async def _check_fence(self) -> None:
        if fence := await trio.to_thread.run_sync(self._snapshots.fence, abandon_on_cancel=True):
            self._node.agreement.hear(pb.Stamp.FromString(fence))

    async def _take(self) -> None:
        node, copy = self._node, self._disk.folder.with_name("checkpoint")
        node.commit()
        commit, began, sizes = node.ledger.commit, node.clock(), self._disk.freeze(copy)
        await trio.to_thread.run_sync(
            self._snapshots.save, copy, sizes, node.ledger.incarnation, abandon_on_cancel=True
        )
        shutil.rmtree(copy)
        await self._check_fence()
        node.checkpointed, self._answers.checkpointed_at = commit, began
        self._bell.ring()

    async def _take_over(self) -> None:
        moves = self._node.moves
        while True:
            if (duty := moves.duty()) and duty.takeover and not (moves.copied or moves.error):
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._show_life)
                    error = await self._restore(duty)
                    nursery.cancel_scope.cancel()
                if (still := moves.duty()) and still.id == duty.id:
                    moves.copied, moves.error = not error, error
            await self._bell.wait(5)

    async def _show_life(self) -> None:
        """Listing a large bucket shows no progress, and a rollback would only give the range back to the dead."""
        while True:
            self._node.moves.progress += 1
            await trio.sleep(1)

    async def _restore(self, duty: pb.Transfer) -> str:
        node, folder = self._node, self._disk.folder.with_name("restoring")
        config, began, spans = node.agreement.config, node.clock(), node.agreement.map.in_transit()
        snapshots, fence = Snapshots(config, duty.source), node.agreement.stamp().SerializeToString()

        def prepare() -> bool:
            snapshots.put_fence(fence)
            return _fetch_store(config, duty.source, folder, spans, began)

        try:
            if not await trio.to_thread.run_sync(prepare, abandon_on_cancel=True):
                return f"{duty.source} has no checkpoint in {config.checkpoints}"
            with contextlib.closing(LevelDisk(folder)) as disk:
                for _ in node.moves.restore(duty.id, Store(disk), node.courier, node.outbox, began):
                    node.commit(sync=False)
                    await trio.sleep(0)
        except (UserError, OSError) as error:
            return str(error)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        node.commit()
        await self.cover(node.ledger.commit, math.inf)
        log("restored", dispatcher=duty.source, checkpoints=config.checkpoints)
        return ""
