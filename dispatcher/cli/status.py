"""`orbweave status`."""

import argparse
import contextlib
import sys

import trio
from google.protobuf.json_format import MessageToJson

from crawler.base.errors import Refusal, UserError
from crawler.base.text import human_bytes, printable
from crawler.wire import admin_pb2 as pb
from dispatcher.cli.remote import Remote, add_target

_HEAD = ("dispatcher", "share", "pools", "hosts", "pages/s", "pages", "size", "queued", "failed", "outbox", "state")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--watch", action="store_true", help="show it again every second")
    parser.add_argument("--json", action="store_true", help="print the answer of GetStatus on one line")
    add_target(parser)


def _row(name: str, share: str, one: pb.DispatcherStatus) -> tuple[str, ...]:
    counts = [f"{number:,}" for number in (one.pools, one.leases, one.pages, one.queued, one.failed, one.outbox)]
    figures = (*counts[:2], f"{one.pages_per_second:,.1f}", counts[2], human_bytes(one.bytes), *counts[3:])
    return (name, share, *(("-",) * len(figures) if one.state == "unreachable" else figures), one.state)


def _table(status: pb.Status, rules: pb.ListRulesReply) -> str:
    rows = [
        _HEAD,
        *(_row(one.name, f"{one.share:.1%}", one) for one in status.dispatchers),
        _row("total", "", status.total),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"cluster {status.cluster}, epoch {status.epoch}", ""]
    for name, *figures, state in rows:
        lines.append("  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), state]).rstrip())
    if status.HasField("moving"):
        move = status.moving
        lines += ["", f"moving {move.first}-{move.last} from {move.source} to {move.to}"]
    if reasons := sorted((-number, standing) for standing, number in status.total.urls.items() if ": " in standing):
        lines += ["", *(f"{-minus:>10,}  {standing}" for minus, standing in reasons[:10])]
    if held := [rule for rule in rules.rules if rule.domain and (rule.blocked or rule.paused)]:
        lines += ["", *(f"{'blocked' if rule.blocked else 'paused':>10}  {rule.domain}" for rule in held)]
        lines += [f"{'':>10}  ListRules has any others"] * bool(rules.next_page_token)
    return "\n".join(map(printable, lines))


def run(args: argparse.Namespace) -> int:
    remote, wipe = Remote(args), "\x1b[H\x1b[2J" * (args.watch and not args.json and sys.stdout.isatty())

    async def show() -> None:
        call, address, rules = remote.channels.call, await remote.find(), pb.ListRulesReply()
        status = await call(address, "Admin/GetStatus", pb.GetStatusRequest(), pb.Status)
        if args.json:
            line = MessageToJson(
                status, indent=None, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
            )
            print(line, flush=True)
        else:
            with contextlib.suppress(Refusal):  # the table says who is unreachable
                rules = await call(address, "Admin/ListRules", pb.ListRulesRequest(page_size=10), pb.ListRulesReply, 1)
            print(wipe + _table(status, rules) + "\n" * (args.watch and not wipe), flush=True)

    async def watch() -> None:
        await show()
        while args.watch:
            await trio.sleep(1)
            try:
                await show()
            except UserError as error:  # a cluster comes back, but a crawl has ended
                if args.out and not isinstance(error, Refusal):
                    return
                print(f"{wipe * sys.stderr.isatty()}orbweave: {printable(str(error))}", file=sys.stderr)

    trio.run(watch)
    return 0
