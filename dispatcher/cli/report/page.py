"""A report as one HTML page that loads nothing and runs nothing. All text from logs passes through `_text`."""

import html
from collections.abc import Sequence
from datetime import datetime

from crawler.base.text import printable
from dispatcher.cli.report import text
from dispatcher.cli.report.figures import Report, Step

MAX_MATRIX = 16
_STYLE = """
:root { color-scheme: light dark; --ink: #1d2430; --soft: #5b6675; --rule: #d9dee5; --paper: #fff;
        --main: #1769aa; --second: #c2570c; --third: #7a8594 }
@media (prefers-color-scheme: dark) { :root { --ink: #e6eaf0; --soft: #a3adba; --rule: #38404c; --paper: #14181f;
        --main: #5aa9e6; --second: #f0975a; --third: #8b96a5 } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 56rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem; margin: 0 } h2 { font-size: 1.1rem; margin: 2.2rem 0 .2rem }
p { margin: .2rem 0 .6rem; color: var(--soft) } .note { border-left: 3px solid var(--second); padding-left: .6rem }
.wide { overflow-x: auto } table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .6rem; border-bottom: 1px solid var(--rule); text-align: right; white-space: nowrap }
th { color: var(--soft); font-weight: 500 } tr > :first-child { text-align: left; padding-left: 0; white-space: normal }
.bar { display: inline-block; width: 11rem; height: .7rem; margin-left: .6rem; text-align: left }
.bar i { display: block; height: 100%; min-width: 1px; background: var(--main) }
svg { width: 100%; min-width: 36rem } svg text { fill: var(--soft); font-size: 13px }
"""


def _text(value: str) -> str:
    return html.escape(printable(value))


def _bar(label: str, value: float | None, most: float | None) -> str:
    if value is None or not most:
        return label
    return f'{label}<span class="bar"><i style="width:{min(1, value / most):.1%}"></i></span>'


def _table(rows: Sequence[Sequence[str]]) -> str:
    """From cells that are HTML already; the first row is the heading."""
    body = "\n".join(
        "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in row) + "</tr>"
        for tag, row in zip(["th"] + ["td"] * len(rows), rows, strict=False)
    )
    return f'<div class="wide"><table>\n{body}\n</table></div>'


def _plain_table(rows: text.Rows) -> str:
    return _table([list(map(_text, row)) for row in rows])


def _section(title: str, about: str, body: str) -> str:
    return f"<h2>{title}</h2>\n<p>{about}</p>\n{body}" if body else ""


def _chart(steps: list[Step]) -> str:
    if not steps:
        return ""
    left, right, top, bottom = 48, 880, 36, 256
    first, span = steps[0].time, steps[-1].time - steps[0].time

    def x(time: datetime) -> float:
        return round(left + (right - left) * ((time - first) / span if span else 0.5), 1)

    def y(part: float) -> float:
        return round(bottom - (bottom - top) * min(1, max(0, part)), 1)

    shapes = [
        f'<path d="M{left} {y(n / 4)}H{right}" stroke="var(--rule)"/>'
        f'<text x="{left - 8}" y="{y(n / 4) + 4}" text-anchor="end">{n / 4:.0%}</text>'
        for n in range(5)
    ]
    clock = "%H:%M:%S" if span.total_seconds() < 3600 else "%b %d %H:%M"
    for n, anchor in enumerate(["start", "middle", "middle", "middle", "end"] if span else ["middle"]):
        time = first + span * (n / 4)
        shapes.append(f'<text x="{x(time)}" y="{bottom + 20}" text-anchor="{anchor}">{time:{clock}}</text>')
    for place, (count, label, colour, dashes) in enumerate(
        [
            ("in_range", "measured", "main", "none"),
            ("expected_in_range", "by chance", "second", "6 4"),
            ("hashed_in_range", "hashing whole URLs", "third", "2 4"),
        ]
    ):
        pen = f'fill="none" stroke="var(--{colour})" stroke-width="2" stroke-dasharray="{dashes}"'
        parts = [(step.time, getattr(step, count) / step.links) for step in steps]
        key = left + 130 * place
        shapes.append(f'<path d="M{key} 12h26" {pen}/><text x="{key + 32}" y="16">{label}</text>')
        shapes.append(f'<polyline points="{" ".join(f"{x(t)},{y(part)}" for t, part in parts)}" {pen}/>')
        shapes += [
            f'<circle cx="{x(time)}" cy="{y(part)}" r="{2.5 if span else 5}" fill="var(--{colour})">'
            f"<title>{time:%Y-%m-%d %H:%M:%S}: {label} {part:.1%}</title></circle>"
            for time, part in parts
        ]
    drawing = "\n".join(shapes)
    return f'<div class="wide"><svg viewBox="0 0 890 284" role="img" aria-label="Ratio over time">{drawing}</svg></div>'


def _designs(report: Report) -> str:
    central = report.total.central
    rows = [
        [name, _bar(f"{links:,}", links, central.links), _bar(text.size(size), size, central.bytes)]
        for name, links, size in text.traffic(report.total)
    ]
    return _table([["design", "links", "bytes"], *rows]) + f"<p>{text.saving(report.total)}</p>"


def _matrix(report: Report) -> str:
    peers = report.total.peers
    targets = sorted(sorted(peers, key=lambda name: -peers[name].get("forwarded", 0))[:MAX_MATRIX])
    most = max(
        (sent.get("forwarded", 0) for own in report.dispatchers.values() for sent in own.peers.values()), default=0
    )
    if not most:
        return ""

    def cell(sent: dict[str, int] | None) -> str:
        if sent is None:
            return "-"
        links = sent.get("forwarded", 0)
        shade = f"color-mix(in srgb, var(--main) {0.35 * links / most:.0%}, transparent)"
        label = f"{links:,} ({text.size(sent.get('forwarded_bytes'))})"
        return f'<div style="padding:.2rem .4rem;background:{shade}">{label}</div>'

    rows = [[_text(name), *(cell(own.peers.get(to)) for to in targets)] for name, own in report.dispatchers.items()]
    return _table([["from", *(f"to {_text(name)}" for name in targets)], *rows])


def _balance(report: Report) -> str:
    pages = report.total.pages or 1
    parts = {name: (own.share, own.pages / pages) for name, own in report.dispatchers.items()}
    most = max(part or 0 for pair in parts.values() for part in pair)
    rows = [[_text(name), *(_bar(text.percent(part), part, most) for part in pair)] for name, pair in parts.items()]
    return _table([["dispatcher", "share of the hash space", "share of the pages"], *rows])


def _leaks(report: Report) -> str:
    leaks = report.total.leaks
    rows = [[f"{_text(a)} → {_text(b)}", _bar(f"{links:,}", links, leaks[0][2])] for a, b, links in leaks]
    return _table([["from → to", "off-range links"], *rows]) if rows else ""


def _kinds(report: Report) -> str:
    rows = [
        [kind, f"{links:,}", f"{off:,}", text.percent(1 - off / links)]
        for kind, counts in report.total.kinds.items()
        for links, off in [(counts.get("links", 0), counts.get("off_range", 0))]
        if links
    ]
    return _plain_table([["kind", "links", "off range", "ratio"], *rows]) if rows else ""


def as_html(report: Report) -> str:
    total = report.total
    headline = "No links were found" if total.ratio is None else f"{total.ratio:.1%} of links stayed local"
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
        f"<title>Orbweave locality, {report.last:%Y-%m-%d}</title>\n<style>{_STYLE}</style>",
        f"<h1>{headline}</h1>\n<p>{_text(text.period(report))}</p>",
        *(f'<p class="note">{_text(note)}</p>' for note in report.notes),
        _plain_table(text.ratio_rows(total)),
        _section("The ratio over time", "Each point covers the links since the last. UTC.", _chart(report.timeline)),
        _section("Against other designs", "What would cross the network, and what did.", _designs(report)),
        _section("Dispatchers", "Counts for the period.", _plain_table(text.dispatcher_rows(report))),
        _section("Traffic between dispatchers", "Links forwarded, and their size as sent.", _matrix(report)),
        _section("Balance of the ranges", "More pages than hash space means a busy range.", _balance(report)),
        _section("Domains that leak most", "Give a pair one owner, and its links stay local.", _leaks(report)),
        _section("Kinds of link", "Requisites on other domains often leak most.", _kinds(report)),
        "</html>",
    ]
    return "\n".join(filter(None, parts)).encode("ascii", "xmlcharrefreplace").decode()
