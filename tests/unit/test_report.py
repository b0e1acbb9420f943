"""The locality report gives the same figures however its lines arrive."""

import csv
import gzip
import io
import json
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.base.errors import UserError
from dispatcher.cli import locality
from dispatcher.cli.report import figures, history, lines, page, text
from tests.bench.report import NAMES, SHAPES, START, compact, journal_entry, line


@pytest.fixture
def report(tmp_path):
    def build(content, **period):
        if isinstance(content, list):
            content = "".join(map(compact, content))
        (tmp_path / "a.log").write_bytes(content if isinstance(content, bytes) else content.encode())
        return figures.build([tmp_path / "a.log"], **period)

    return build


def at(tick):
    return START + timedelta(seconds=10 * tick)


def test_figures_and_baselines(report):
    total = report([line(name, tick) for name in NAMES for tick in (1, 2)]).total
    assert (total.links, total.in_range, total.forwarded, total.share) == (6000, 5400, 240, 1)
    assert (total.ratio, total.expected_ratio, total.closure) == (0.9, 0.9, 0.68)
    assert total.hashed == figures.Traffic(4000, 200_000)
    assert total.saved_bytes == figures.Saving(270_000, 18_000, 7200)
    assert total.peers["east"]["forwarded"] == 80


def test_lines_with_only_the_basic_fields_assume_equal_shares_and_say_so(report):
    result = report("".join(SHAPES["basic"](line(name, 1)) for name in ("east", "west")))
    assert (result.total.expected_ratio, result.total.hashed_ratio) == (0.925, 0.5)
    assert result.total.saved_bytes is result.total.link_bytes is None
    assert "equal shares" in text.as_table(result)
    assert "90.0% of links" in page.as_html(result)


WRAPPINGS = {
    **SHAPES,
    "spaced": lambda value: json.dumps(value) + "\r\n",
    "sorted": lambda value: json.dumps(value, sort_keys=True) + "\n",
    "indented": lambda value: json.dumps(value, indent=2) + "\n",
    "bom": lambda value: "\ufeff" + compact(value),
    "json-pretty": lambda value: '{\n\t"MESSAGE" : ' + json.dumps(compact(value)) + ',\n\t"_PID" : "7"\n}\n',
    "json-seq": lambda value: "\x1e" + journal_entry(value),
    "json-sse": lambda value: f"data: {journal_entry(value)}\n",
    "verbose": lambda value: "Sat 2027-01-02 [s=1]\n    _PID=7\n    MESSAGE=" + compact(value),
    "coloured": lambda value: f"{{x}} \x1b[1m{compact(value).strip()}\x1b[0m\n",
    "after a torn line": lambda value: compact(value)[:150] + compact(value),
    "no newlines": lambda value: compact(value).strip(),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_every_format_reads_alike(report, wrapping):
    content = "".join(WRAPPINGS[wrapping](line(name, tick)) for tick in (1, 2, 3) for name in NAMES)
    result = report(content)
    assert {name: own.links for name, own in result.dispatchers.items()} == dict.fromkeys(NAMES, 3000)
    assert any(lines.DAMAGED in note for note in result.notes) == (wrapping == "after a torn line")


def test_damaged_lines_are_counted_and_cost_nothing_else(report):
    bad = [line("east", 9, links=-1), line("east", 9, links="many"), line("east", 9, time="soon")]
    deep = compact(line("east", 9)).replace('"leaks":', '"leaks":' + "[" * 100_000) + "\0locality\n"
    result = report(
        "".join(map(compact, bad)) + deep + compact(line("east", 1, leaks=7)) + compact(line("east", 9))[:99]
    )
    assert (result.total.links, result.total.leaks) == (1000, [])
    assert f"{lines.DAMAGED}: 5" in result.notes


def test_a_gzip_file_cut_short_is_read_as_far_as_it_goes(report):
    packed = gzip.compress("".join(compact(line("east", tick)) for tick in range(1, 201)).encode())
    assert report(packed).total.links == 200_000
    cut = report(packed[: len(packed) // 2])
    assert 50_000 < cut.total.links < 200_000
    assert any("damaged gzip" in note for note in cut.notes)


def test_messages_that_journalctl_hid_are_pointed_out(report):
    with pytest.raises(UserError, match="--all"):
        report('{"__CURSOR":"s=0","MESSAGE":null}\n')


def test_a_log_saved_as_utf16_is_named(report):
    with pytest.raises(UserError, match="UTF-16"):
        report(compact(line("east", 1)).encode("utf-16"))


@settings(derandomize=True, database=None, max_examples=40, deadline=None)
@given(st.lists(st.integers(2, 40), min_size=1, max_size=4), st.integers(0, 160), st.integers(0, 160), st.integers())
def test_loss_repetition_and_order_change_no_total(tmp_path_factory, lives, since, length, seed):
    chance, until = random.Random(seed), since + length
    logged, expected, now = [], 0, 0
    for number, ticks in enumerate(lives):
        for tick in range(1, ticks + 1):
            now += 1
            expected += 1000 * (since <= now <= until)
            needed = tick == ticks or now in (since - 1, until)
            logged += [line("east", tick, time=at(now).isoformat(), incarnation=f"i{number}")] * chance.randint(
                needed, 2
            )
    chance.shuffle(logged)
    log = tmp_path_factory.getbasetemp() / "shuffled.log"
    log.write_text("".join(map(compact, logged)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", 2048)
        patch.setattr(history, "_BLOCKS_BETWEEN_THINNINGS", 1)
        patch.setattr(history, "_SAMPLES_EACH", 2)
        if not expected:
            with pytest.raises(UserError):
                figures.build([log], at(since), at(until))
            return
        result = figures.build([log], at(since), at(until))
    assert result.total.links == result.total.kinds["page"]["links"] == expected
    assert sum(step.links for step in result.timeline) == expected


def test_a_fall_is_a_new_incarnation_only_where_none_is_named(report):
    logged = [line("east", tick, time=at(now).isoformat()) for now, tick in enumerate([1, 5, 2, 3])]
    assert report(logged).total.links == 5000  # the clock was set back
    assert report("".join(map(SHAPES["basic"], reversed(logged)))).total.links == 8000


def test_two_clusters_keep_their_dispatchers_apart(report):
    result = report([line("east", 1), line("east", 2, cluster="other")])
    assert {name: own.links for name, own in result.dispatchers.items()} == {"orbweave/east": 1000, "other/east": 2000}


def test_too_many_incarnations_are_refused(report, monkeypatch):
    monkeypatch.setattr(history, "MAX_INCARNATIONS", 3)
    with pytest.raises(UserError, match="more than 3 incarnations"):
        report([line("east", 1, incarnation=n) for n in range(4)])


def test_names_from_logs_stay_text(report):
    name = '=<script>"\x1b[2J\n'
    peers, kinds = {name: {"forwarded": 1}}, {name: {"links": 1}}
    result = report([line(name, 1, scope=name, peers=peers, kinds=kinds, leaks=[[name, name, 1]])], since=START)
    for write in (text.as_table, text.as_json, text.as_csv, page.as_html):
        assert "\x1b" not in write(result)
    tree = lxml.html.fromstring(page.as_html(result))
    assert not tree.xpath("//script | //*[@src or @href]")
    assert "=<script>" in tree.text_content()
    assert next(csv.DictReader(io.StringIO(text.as_csv(result))))["dispatcher"].startswith("'=")


def test_an_idle_dispatcher_has_no_ratio(report):
    result = report([line("east", 0)])
    assert result.total.ratio is None
    assert "No links were found" in page.as_html(result)
    assert "nan" not in text.as_table(result) + text.as_csv(result)


def test_a_folder_means_its_logs(tmp_path):
    for name, file in {"east": "logs/east.log", "west": "west/logs/locality.log.1", "no": "logs/urls-east.log"}.items():
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(compact(line(name, 1)))
    assert [row.split()[0] for row in locality.table([tmp_path]).splitlines()[3:6]] == ["east", "west", "total"]


@pytest.mark.parametrize(
    "typed", ["2027-01-02 10:00", "2027-01-02T11:00+01:00", "2027-01-02t10:00z", "2027-01-02 10:00 UTC"]
)
def test_times_as_people_type_them(typed):
    assert locality.moment(typed) == datetime(2027, 1, 2, 10, tzinfo=UTC)


def test_the_command_reads_standard_input():
    def command(*flags):
        content = gzip.compress("".join(compact(line("east", tick)) for tick in range(9)).encode())
        return subprocess.run(
            [sys.executable, "-m", "dispatcher", "locality", *flags], input=content, capture_output=True
        )

    printed = json.loads(command("--json", "--since", at(3).isoformat(), "--until", at(5).isoformat()).stdout)
    assert printed["total"]["links"] == printed["dispatchers"]["east"]["links"] == 3000
    refused = command("--since", "2027")
    assert (refused.returncode, refused.stderr.count(b"\n")) == (2, 1)
