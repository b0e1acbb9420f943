"""Seeds as people type and save them."""

import csv
import gzip
import io
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.base.errors import UserError
from dispatcher.cli.seedfile import BadSeed, Seed, parse_seed, read_seeds
from tests.fuzz import check_seeds
from tests.unit.test_parse_reading import seeded

A, B = "http://one.test/a?x=1,2", "http://two.test/café"
BOTH = ["one.test/a?x=1,2", "two.test/caf%C3%A9"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Seeds without their scheme, and the line numbers of bad ones."""
    path = tmp_path_factory.mktemp("seeds") / "list"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [s.line if isinstance(s, BadSeed) else s.url.partition("://")[2] for s in read_seeds(str(path))]

    return read


@pytest.mark.parametrize(
    ("text", "seed"),
    [
        (" HTTP://u:p@One.Test:80/a#b\u200b", Seed("http://one.test/a", False)),
        ("<https://a.test>", Seed("https://a.test/", False)),
        ("bücher.example/x", Seed("https://xn--bcher-kva.example/x", True)),
        ("a.test:8080?u=http://b.test", Seed("https://a.test:8080/?u=http://b.test", True)),
        ("localhost:8000/x", Seed("https://localhost:8000/x", True)),
        ("127.0.0.1:8000", Seed("https://127.0.0.1:8000/", True)),
        ("[::1]:8000", Seed("https://[::1]:8000/", True)),
    ],
)
def test_a_seed(text, seed):
    assert parse_seed(text) == seed


@pytest.mark.parametrize(
    "text",
    [
        *("", "URL", "12", "1.5", "me@a.test", "mailto:me@a.test", "tel:123", "ftp://a.test", "./list.txt"),
        *("http://[cut", "two words.test", "http://a.test,b", "*.a.test", "http://a.test/\tx", "http://https://a.test"),
    ],
)
def test_not_a_seed(text):
    assert isinstance(parse_seed(text), str)


@pytest.mark.parametrize(
    "content",
    [
        f"\ufeff# my sites, all\r\n\r\n  {A} \r\n{B}",
        f"{A}\r{B}\r".encode("utf-16"),
        gzip.compress(f"{A}\n{B}\n".encode("utf-16")),
        f"My sites\nURL\n- {A}  # first\n2. {B}\n",
        f"{A} {B}",
        f'url\n"{A}"\n{B}\n',
        f'Sites to keep,\r\n,\r\nName,URL\r\nOne,"{A}"\r\n,\r\nTwo,{B}\r\n',
        f"sep=;\nname;url\nOne, Inc;{A}\nname;url\nTwo;{B}\n",
        f"1,{A}\n2,{B}\n",
        f"```csv\n#;url\n#N/A;{A}\n#3;{B}\n#4 is gone;no.test\n```\n",
        '1,"one.test/a?x=1,2"\n2,two.test/café\n',
        f"{A}\tThe first\n{B}\tThe second\n",
        f'"{A}",\n{B},\n',
        'Name,Website,Notes\nBooking.com,"one.test/a?x=1,2","two\nlines, http://no.test/"\nX.org,two.test/café,\n',
        f'Logo URL,URL\nhttp://no.test/,"{A}"\nhttp://no.test/,{B}\n',
        f"| Name | Link |\n|---|---|\n| One | {A} |\n| Two | {B} |\n",
        b"name;url\nCaf\xe9;" + f"{A}\nTwo;{B}".encode(),
    ],
)
def test_forms_of_one_list(read, content):
    assert read(content) == BOTH


def test_delimiters_inside_urls_make_no_table(read):
    urls = ["a.test/x;jsessionid=1", "a.test/?ids=1,b.test", "a.test/@1.5,2.5", "a.test/p"]
    assert read("\n".join(urls)) == urls
    assert read("a.test/?q=1,2\na.test/?q=3,b.test\n") == ["a.test/?q=1,2", "a.test/?q=3,b.test"]
    assert read("a.test,1\nb.test,2") == ["a.test/", "b.test/"]
    assert read("a.test,b.test,c.test") == ["a.test/", "b.test/", "c.test/"]


def test_a_list_that_could_be_either_asks_for_a_header(read):
    rows = "http://a.test/x,1\nhttp://a.test/y,2\n"
    with pytest.raises(UserError, match="add the first line"):
        read(rows)
    assert read("url\n" + rows) == ["a.test/x,1", "a.test/y,2"]
    assert read("url,note\n" + rows) == ["a.test/x", "a.test/y"]


def test_a_bad_line_costs_only_itself(read):
    assert read(f"htp://a.test\n{A}\nhttp://[cut\n\nwords\n{'x' * 200_000}\n{B}") == [1, BOTH[0], 3, 5, 6, BOTH[1]]
    assert read('name,url\nA,a.test\n"B,b.test\nC,\nD,d.test\n') == ["a.test/", "b.test/", 4, "d.test/"]
    assert read(f"{A}\n{B}".encode("cp1252")) == [BOTH[0], 2]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"PK\x03\x04...", "save it as CSV"),
        (b"%PDF-1.7", "plain text"),
        (A.encode("utf-16-le"), "save it as UTF-8"),
        ('<?xml version="1.0"?><urlset>', "sitemap's own URL"),
        (f'["{A}"]', "JSON"),
        (gzip.compress(A.encode())[:-9], "incomplete gzip"),
        ("", "holds no URL"),
        ("Name,Town\nAnn,Leeds\n", "holds no URL"),
    ],
)
def test_what_is_no_list_says_what_to_do(read, content, advice):
    with pytest.raises(UserError, match=advice):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match="nowhere: No such file"):
        list(read_seeds(str(tmp_path / "nowhere")))


def test_standard_input():
    script = "from dispatcher.cli.seedfile import *; print(*(seed.url for seed in read_seeds('-')))"
    done = subprocess.run([sys.executable, "-c", script], input=gzip.compress(b"a.test\n"), capture_output=True)
    assert (done.stdout, done.stderr) == (b"https://a.test/\n", b"")


@seeded
@given(
    st.lists(st.tuples(st.text('ab ,;"\n', max_size=6), st.text("ab,;=", max_size=4)), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([1, -1]),
)
def test_any_table_with_a_header_gives_its_urls(read, rows, delimiter, quoting, order):
    table = [("Name", "URL"), *((name, f"http://a.test/?{query}") for name, query in rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(row[::order] for row in table)
    assert read(text.getvalue()) == [f"a.test/?{query}" for _, query in rows]


@seeded
@given(
    st.lists(st.sampled_from([b"a.test", b"http://", b"url", b",", b";", b'"', b"\n", b" "]) | st.binary(max_size=3))
)
def test_any_bytes_give_seeds_or_reasons(scraps):
    check_seeds(b"".join(scraps))
