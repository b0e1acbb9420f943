"""Settings from files and flags, and their reference page."""

import argparse
import contextlib
import dataclasses
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.base import config, values
from crawler.base.errors import UserError
from crawler.base.settings import Config, CrawlSettings
from dispatcher.cli import crawl

DOCS = Path(__file__).resolve().parents[2] / "docs"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def load(folder, text, encoding="utf-8"):
    (folder / "c.toml").write_bytes(text.encode(encoding))
    return config.load(folder / "c.toml")


def keys(kind=Config):
    """The fields that hold a value, and the names of those that hold tables."""
    for field in dataclasses.fields(kind):
        yield field
        if inner := field.metadata.get("section") or field.metadata.get("sections"):
            yield from keys(inner)


def crawl_parser():
    crawl.configure(parser := argparse.ArgumentParser())
    return parser


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_editors_save_it_and_flags_over_it(tmp_path, encoding):
    text = 'pages = "bücher"\r\n[crawl]\r\ndelay = "2m"\r\nmax_size = "1.1kB"\r\nexclude = "a"\r\nhttp2 = true\r\n'
    flags = crawl_parser().parse_args(["--out", "o", "--exclude", "b", "--no-http2", "--types", "text, image/*"])
    loaded = config.with_flags(load(tmp_path, text, encoding), flags)
    assert loaded.crawl == CrawlSettings(delay=120, max_size=1100, exclude=("b",), types=("text", "image/*"))
    assert loaded.pages == str(tmp_path / "bücher")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[crawl]\nmax-depth = 1", "unknown key crawl.max-depth; the nearest is max_depth"),
        ("delay = 1", "delay belongs in [crawl]"),
        ("crawl = 1", "crawl must be a table"),
        ("[crawl]\ndelay = -1", "bad value -1 for crawl.delay"),
        ("[crawl]\ndelay = true", "bad value True for crawl.delay"),
        ('[crawl]\ndelay = "1,5"', "expected seconds"),
        ("[crawl]\nmax_pages = 1.5", "expected a whole number"),
        ("[crawl]\nmax_pages = 0", "must be above 0"),
        ('[crawl]\nmax_bytes = "1e308TB"', "must be at most"),
        ('[crawl]\ntypes = "html,pdf"', "such as text/html, application/pdf"),
        ('[crawl]\nexclude = "a{99999999999999999999}"', "not a regular expression"),
        ('[crawl]\ncontact = "a\\r\\nX: y"', "expected one line"),
        ('[crawl]\nproxy = "me:secret@proxy"', "bad value for crawl.proxy"),
        ('[origins."a.example/path"]', "expected an origin"),
        ('[dispatchers.pages]\naddress = "a:1"', "another folder of that name"),
        ("[dispatchers.east]", "dispatchers.east.address is missing"),
        ("[crawl]\ndelay = 1s", "line 2"),
        ("[crawl]\ndelay =\xa01", "found no-break space"),
        ("[crawl]\nscope = “all”", "found left double quotation mark"),
        ("a = " + "[" * 5000, "c.toml: "),
        ("#" * 2**21, "larger than 1 MiB"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named_in_one_line(tmp_path, text, message):
    with pytest.raises(UserError, match=re.escape(message)) as caught:
        load(tmp_path, text)
    assert "\n" not in str(caught.value) and "secret" not in str(caught.value)


@seeded
@given(st.integers(0, 10**5), st.sampled_from(["", " "]))
def test_units(number, space):
    assert values.count(number) == values.count(f"{number:_}") == number
    assert values.duration(f"{number}{space}h") == values.duration(f"{number * 60}m") == number * 3600
    assert values.size(f"{number}{space}MiB") == values.size(f"{number * 1024}k") == number << 20
    assert values.size(f"{number / 1000}{space}kB") == number


_TEXT = st.text() | st.from_regex(r"-?[0-9_.]{1,20}(e-?[0-9]{1,3})? ?(t|y|GB|ms)?", fullmatch=True)
_SCALARS = _TEXT | st.integers() | st.floats() | st.booleans() | st.dates()


@seeded
@given(_SCALARS | st.lists(_SCALARS, max_size=3) | st.dictionaries(_TEXT, _SCALARS, max_size=2))
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_every_reader_refuses_a_value_or_gives_one_in_range(value):
    for read in {field.metadata["read"] for field in keys() if "read" in field.metadata}:
        with contextlib.suppress(ValueError):
            result = read(value)
            if isinstance(result, int | float) and value != "never":
                assert 0 <= result <= values.MOST


def test_the_reference_has_every_key_and_flag_and_no_other():
    text = (DOCS / "settings.md").read_text()
    rows = re.findall(r"^\| (`.*?) \|", text, re.MULTILINE)
    named = {name for row in rows for name in re.findall(r"`([\w-]+)", row)}
    own_flags = {flag for action in crawl_parser()._actions if action.dest != "help" for flag in action.option_strings}
    own_flags -= {config.flag(no + field.name) for field in dataclasses.fields(CrawlSettings) for no in ("", "no_")}
    assert named == {field.name for field in keys() if "help" in field.metadata} | own_flags
    assert all(field.name in text for field in keys())


def test_the_example_in_the_reference_loads(tmp_path):
    (example,) = re.findall(r"```toml\n(.*?)```", (DOCS / "settings.md").read_text(), re.DOTALL)
    assert load(tmp_path, example).crawl.delay == 2
