"""A report for a terminal or a spreadsheet. Names from logs stay text in both."""

import csv
import io
import json

import msgspec

from crawler.base.text import human_bytes, printable
from dispatcher.cli.report.figures import Figures, Report

Rows = list[list[str]]
_CSV_COLUMNS = Figures.__struct_fields__[: Figures.__struct_fields__.index("central")]


def percent(part: float | None) -> str:
    return "-" if part is None else f"{part:.1%}"


def size(count: int | None) -> str:
    return "-" if count is None else "-" * (count < 0) + human_bytes(abs(count))


def period(report: Report) -> str:
    scope = f", scope {report.total.scope}" if report.total.scope else ""
    return f"Lines from {report.first:%Y-%m-%d %H:%M:%S} to {report.last:%Y-%m-%d %H:%M:%S} UTC{scope}"


def dispatcher_rows(report: Report) -> Rows:
    rows = [["dispatcher", "share", "pages", "links", "off range", "forwarded", "sent", "ratio", "chance"]]
    for name, own in [*report.dispatchers.items(), ("total", report.total)]:
        counts = [f"{count:,}" for count in (own.pages, own.links, own.off_range, own.forwarded)]
        ratios = [percent(own.ratio), percent(own.expected_ratio)]
        rows.append([name, percent(own.share), *counts, size(own.forwarded_bytes), *ratios])
    return rows


def ratio_rows(total: Figures) -> Rows:
    closure = "the sites' own closure" + ("" if total.out_of_scope is None else ", out-of-scope URLs counted")
    return [
        ["links that stay local", ""],
        ["measured: the locality ratio", percent(total.ratio)],
        ["by chance, with this many same-domain links", percent(total.expected_ratio)],
        ["if whole URLs were hashed", percent(total.hashed_ratio)],
        [closure, percent(total.closure)],
    ]


def traffic(total: Figures) -> list[tuple[str, int, int | None]]:
    """(design, links, bytes) across the network, from the most to what was really sent."""
    return [
        ("a central dispatcher", total.central.links, total.central.bytes),
        ("hashing whole URLs", total.hashed.links, total.hashed.bytes),
        ("off range, every time", total.off_range, total.off_range_bytes),
        ("really sent", total.forwarded, total.forwarded_bytes),
    ]


def saving(total: Figures) -> str:
    saved, central = total.saved_bytes, total.central.bytes
    if not saved or not central:
        return ""
    return (
        f"Bytes saved over a central dispatcher: {1 - total.forwarded_bytes / central:.1%} "
        f"(closure {saved.closure / central:.1%}, de-duplication {saved.deduplication / central:.1%}, "
        f"compression {saved.compression / central:.1%})"
    )


def notes(report: Report) -> str:
    return "\n".join(f"Note: {printable(note)}" for note in report.notes)


def _aligned(rows: Rows) -> str:
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )


def _indented(rows: Rows) -> str:
    return _aligned([rows[0], *([f"  {row[0]}", *row[1:]] for row in rows[1:])])


def as_table(report: Report) -> str:
    total = report.total
    crossing = [[name, f"{links:,}", size(count)] for name, links, count in traffic(total)]
    leaks = [[f"{source} -> {target}", f"{links:,}"] for source, target, links in total.leaks[:5]]
    parts = [
        printable(period(report)),
        _aligned(dispatcher_rows(report)),
        _indented(ratio_rows(total)),
        _indented([["across the network", "links", "bytes"], *crossing]),
        saving(total),
        _indented([["domains that leak most", "links"], *leaks]) if leaks else "",
        notes(report),
    ]
    return "\n\n".join(filter(None, parts))


def as_json(report: Report) -> str:
    return json.dumps(msgspec.to_builtins(report), indent=2)  # all ASCII, so no name can steer a terminal


def _cell(value: object) -> object:
    if isinstance(value, str):  # a spreadsheet would run what begins like a formula
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
    return round(value, 6) if isinstance(value, float) else value


def as_csv(report: Report) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["dispatcher", *_CSV_COLUMNS])
    for name, own in [*report.dispatchers.items(), ("total", report.total)]:
        writer.writerow(map(_cell, [name, *(getattr(own, column) for column in _CSV_COLUMNS)]))
    return out.getvalue().removesuffix("\n")
