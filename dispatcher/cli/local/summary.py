"""What `orbweave crawl` shows: a line of progress, and the summary."""

import os
import shlex
import sys
from collections import Counter, deque
from collections.abc import Mapping
from pathlib import Path

from crawler.base.text import human_bytes, printable
from crawler.wire import peer_pb2 as pb
from dispatcher.frontier.rules import BLOCKED
from dispatcher.store.records import OTHER_FORM

_PLAIN_EVERY_S = 30


def _summed(tables: list[Mapping[str, float]]) -> Counter[str]:
    total = Counter[str]()
    for table in tables:
        total.update({name: int(value) for name, value in table.items()})
    return total


def _under(counts: Counter[str], prefix: str) -> Counter[str]:
    return Counter({name.removeprefix(prefix): n for name, n in counts.items() if name.startswith(prefix) and n})


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


class Progress:
    """One line that is redrawn on a terminal; elsewhere, a line now and then."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._history: deque[tuple[float, int]] = deque([(0, 0)])
        self._shown_s, self._paused = 0.0, ""

    def show(self, replies: list[pb.SteerReply], elapsed_s: float) -> None:
        paused = next((reply.paused for reply in replies if reply.paused), "")
        if elapsed_s - self._shown_s < (0.2 if self._live or paused != self._paused else _PLAIN_EVERY_S):
            return
        self._shown_s, self._paused, urls = elapsed_s, paused, _summed([reply.urls for reply in replies])
        fetches, size = sum(reply.fetches for reply in replies), sum(reply.bytes for reply in replies)
        while len(self._history) > 1 and self._history[1][0] < elapsed_s - 5:
            self._history.popleft()
        then, before = self._history[0]
        self._history.append((elapsed_s, fetches))
        rate, hosts = (fetches - before) / (elapsed_s - then), sum(reply.leases for reply in replies)
        state = f"{hosts:,} host{'s' * (hosts != 1)}" if hosts else "" if rate else "waiting"
        self.say(
            f"{_clock(elapsed_s)}  {paused and f'{paused}  '}"  # first, where a narrow terminal does not cut it
            f"{fetches:,} fetched ({rate:,.{int(rate < 10)}f}/s, {human_bytes(size)})  "
            f"{urls['queued']:,} queued  {_under(urls, 'failed: ').total():,} failed  {state}"
        )

    def say(self, line: str) -> None:
        if self._live:
            line = line[: (os.get_terminal_size(2).columns or 80) - 1]
        print(f"\r{line}\x1b[K" if self._live else line, end="" if self._live else "\n", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._live:
            self.say("")


def summarise(replies: list[pb.SteerReply], stopped: str, elapsed_s: float, out: Path) -> int:
    """Print the summary. `stopped` says why the crawl did not run dry. Returns the exit status."""
    urls, counts = _summed([reply.urls for reply in replies]), _summed([reply.counts for reply in replies])
    del urls[OTHER_FORM]  # the last form that was tried stands for the seed
    examples = {name: text for reply in replies for name, text in reply.examples.items()}
    set_aside = _under(urls, "set aside: ") + _summed([reply.set_aside for reply in replies])
    fetches, size = sum(reply.fetches for reply in replies), sum(reply.bytes for reply in replies)
    print(
        f"{f'Stopped by {stopped}' if stopped else 'Finished'} after {elapsed_s:,.1f} s: "
        f"{fetches:,} response{'s' * (fetches != 1)} archived ({human_bytes(size)}) in this run."
    )
    if any(reply.counts.get("refreshing") for reply in replies):
        print(", ".join(f"{counts[f'change.{name}']:,} {name}" for name in ("new", "changed", "gone", "unchanged")))
    print()
    for title in ("fetched", "redirected", "queued")[: 3 if stopped else 2]:
        if urls[title] or title == "fetched":
            print(f"{urls[title]:>11,}  {title}")
    for title, reasons in (
        ("failed", _under(urls, "failed: ")),
        ("set aside", set_aside),
        ("left out", _under(urls, "left out: ")),
        ("links not followed", _under(counts, "links.") - _under(counts, "reread.")),
        ("responses with a note", _under(counts, "note.")),
    ):
        if reasons:
            print(f"{reasons.total():>11,}  {title.replace('s ', ' ', reasons.total() == 1)}")
        for reason, number in reasons.most_common():
            example = examples.get(f"{title}: {reason}")
            print(printable(f"{number:>17,}  {reason}" + (f", as {example}" if example else "")))
    print("\nWARC files:", printable(str(out / "pages")))
    print("A line for each URL:", printable(str(out / "logs/urls-*.log")))
    if BLOCKED in set_aside:
        print(printable(f"To lift a block: orbweave block --undo --out {shlex.quote(str(out))} DOMAIN"))
    if stopped or set_aside.keys() - {BLOCKED}:
        print("Run the same command to go on.")
    if urls["fetched"] or stopped:
        return 0
    reason = max(sorted(urls.keys() - {"redirected"}), key=urls.__getitem__, default="")
    why = next(iter(set_aside), "") if reason == "queued" else reason.rpartition(": ")[2]
    why = why or ("its redirects lead to no page" if urls["redirected"] else "none was usable")
    sys.stdout.flush()
    detail = f" ({examples[reason]})" if reason in examples else ""
    print(printable(f"orbweave: no seed could be fetched: {why}{detail}"), file=sys.stderr)
    return 1
