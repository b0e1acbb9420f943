"""Which URLs a crawl fetches: seeds, scope, depth and the domain's limit."""

import threading

from tests.e2e.crawls import Crawl, crawl, mapped, one_site_each, paths, with_names
from tests.product import archived, until
from tests.web import Web, page


def sitemap(*urls, tag="url"):
    root = "urlset" if tag == "url" else "sitemapindex"
    entries = "".join(f"<{tag}><loc>{url}</loc></{tag}>" for url in urls)
    return page(text=f"<{root}>{entries}</{root}>", type="application/xml")


def test_each_wider_scope_recovers_the_links_left_out(tmp_path):
    names = ["site.test", "www.site.test", "blog.site.test", "other.test"]
    with mapped(pages := {}) as web:
        site, www, blog, other = (web.url(path="").replace("127.0.1.1", name) for name in names)
        pages["/docs/start"] = page("sub/a", f"{www}/docs/www", "/docs-old", f"{blog}/blog", f"{other}/other")
        pages.update(dict.fromkeys(["/docs/sub/a", "/docs/www", "/docs-old", "/blog", "/other"], page()))
        expected = {"/docs/start", "/docs/sub/a", "/docs/www"}
        for scope, added in ("prefix", []), ("host", ["/docs-old"]), ("domain", ["/blog"]), ("all", ["/other"]):
            run = crawl(tmp_path / "out", f"{site}/docs/start", "--scope", scope, before=with_names(tmp_path, names))
            expected.update(added)
            assert set(paths(web)) == expected
            assert run.count("fetched") == len(expected)
    assert run.stderr == "Changed: --scope domain -> all\n"


def test_patterns_choose_pages_and_requisites_come_from_anywhere(tmp_path):
    with mapped(pages := {}, sites=2) as web:
        assets = f'<link rel=stylesheet href="{web.url(1, "/s.css")}"><img src=/secret.png><iframe src=/frame></iframe>'
        pages["/"] = page("/keep/a", "/keep/secret", "/other", web.url(1, "/keep/far"), text=assets)
        pages["/s.css"] = page(text="a { background: url(bg.png) }", type="text/css")
        pages["/bg.png"] = page("/keep/from-a-requisite")
        pages["/keep/a"] = page()
        run = crawl(tmp_path / "out", web.url(), "--include", "/keep/", "--exclude", "secret")
    assert (paths(web, 0), paths(web, 1)) == (["/", "/keep/a"], ["/bg.png", "/s.css"])
    assert [run.count(why) for why in ("matches --exclude", "matches no --include", "out of scope")] == [2, 2, 1]
    line = next(line for line in run.log() if line["url"] == web.url(1, "/s.css"))
    assert (line["status"], line["size"], line["type"], line["via"]) == (200, 29, "text/css", web.url())
    assert line["time"].endswith("Z")
    assert web.url(1, "/s.css") in archived(tmp_path) and list(tmp_path.rglob(line["file"]))


def test_a_requisite_later_linked_as_a_page_gives_its_links(tmp_path):
    pages = {"/": page("/next", text="<object data=/both></object>"), "/next": page("/last"), "/last": page("/both")}
    with mapped(pages | {"/both": page("/behind"), "/behind": page()}) as web:
        crawl(tmp_path / "out", web.url())
    assert paths(web) == ["/", "/behind", "/both", "/both", "/last", "/next"]


def test_the_lowest_depth_wins_across_dispatchers_and_down_the_chain(tmp_path):
    """/2 is first reached at depth 2. Only when all below it is done does a slow seed show that it is at depth 1."""
    chain, slow = one_site_each(2)
    release = threading.Event()

    def answer(request):
        if request.path == "/robots.txt":
            return None
        if request.site == slow:
            release.wait(200)
            return page(web.url(chain, "/2"))
        return page(f"/{int(request.path[1:]) + 1}")

    with Web(answer, 1 + max(chain, slow)) as web:
        seeds = web.url(chain, "/0"), web.url(slow)
        with Crawl(tmp_path / "out", *seeds, "--max-depth", 4, "--dispatchers", 2) as run:
            until(lambda: web.url(chain, "/4") in [line["url"] for line in run.log()])
            release.set()
            run.finish()
    assert set(paths(web, chain)) == {f"/{n}" for n in range(6)}


def test_the_domain_limit_is_exact_and_counts_only_pages_that_succeed(tmp_path):
    def answer(request):
        if request.path == "/":
            return page(*(f"/{kind}{n}" for n in range(20) for kind in ("missing", "p")), text="<img src=/i.png>")
        return page(text=request.path) if request.path.startswith(("/p", "/i")) else None

    with Web(answer) as web:
        for limit in (6, 11):
            run = crawl(tmp_path / "out", web.url(), "--max-pages-per-domain", limit)
            assert len([path for path in paths(web) if path.startswith("/p")]) == limit - 1
            assert run.count("fetched") == limit + 1
            assert run.count("failed") >= 5
            assert run.count("over --max-pages-per-domain") == 40 - run.count("failed") - (limit - 1)


def test_sitemaps_are_not_read_past_the_domain_limit(tmp_path):
    def answer(request):
        if request.path == "/robots.txt":
            return page(text="Sitemap: /index.xml", type="text/plain")
        if request.path == "/index.xml":
            return sitemap(*(web.url(0, f"/map{n}.xml") for n in range(3)), tag="sitemap")
        if request.path.startswith("/map"):
            return sitemap(*(web.url(0, f"/p{request.path[4:-4]}-{n}") for n in range(200)))
        return page(text=request.path, type="text/plain")

    with Web(answer) as web:
        crawl(tmp_path / "out", web.url(), "--max-pages-per-domain", 5)
        assert len([path for path in paths(web) if path.startswith("/p")]) == 4
        assert [path for path in paths(web) if path.startswith("/map")] == ["/map0.xml"]
        assert crawl(tmp_path / "out", web.url()).count("fetched") == 1 + 1 + 3 + 3 * 200


def test_seeds_that_redirect_or_list_bring_their_targets_into_scope(tmp_path):
    with mapped(pages := {}, sites=4) as web:
        pages[0, "/old/"] = page(status=301, Location=web.url(1, "/new/"))
        pages[1, "/new/"] = page("a", "/outside")
        items = "".join(
            f"<item><link>{web.url(2, path)}</link><pubDate>{date} 00:00:00 GMT</pubDate></item>"
            for path, date in (("/young", "01 Jan 2200"), ("/old", "01 Jan 2001"))
        )
        pages[0, "/f/feed"] = page(text=f"<rss><channel>{items}</channel></rss>", type="application/rss+xml")
        pages[2, "/young"] = page("/beyond-the-entry")
        pages[0, "/f/index.xml"] = sitemap(web.url(3, "/map.xml"), tag="sitemap")
        pages[3, "/map.xml"] = sitemap(web.url(3, "/listed"))
        seeds = [web.url(0, path) for path in ("/old/", "/f/feed", "/f/index.xml")]
        run = crawl(tmp_path / "out", *seeds, "--max-age", "30d", "--no-sitemaps", "--dispatchers", 2)
    assert [paths(web, n) for n in (1, 2, 3)] == [["/new/", "/new/a"], ["/young"], ["/listed", "/map.xml"]]
    assert (run.count("older than --max-age"), run.count("redirected")) == (1, 1)


def test_a_bare_domain_is_tried_with_https_then_http_then_www(tmp_path):
    with mapped({"/": page()}) as web:
        port = web.url(path="").rpartition(":")[2]
        seeds = [f"{name}.test:{port}" for name in ("plain", "needs-www", "nowhere")]
        names = with_names(tmp_path, ["plain.test", "www.needs-www.test"])
        for _ in range(2):
            run = crawl(tmp_path / "out", *seeds, "--max-pages-per-domain", 1, before=names)
    fetched = {line["url"] for line in run.log() if "status" in line}
    assert fetched == {f"http://plain.test:{port}/", f"http://www.needs-www.test:{port}/"}
    assert run.count("failed") == 1
    assert run.count("left out") == 0  # the forms that were passed over are no loss


def test_a_calendar_is_stopped_and_a_catalogue_is_not(tmp_path):
    def answer(request):
        kind, _, number = request.path.partition("=")
        if kind == "/calendar?month":
            return page(*(f"{kind}={int(number) * 8 + n}" for n in range(1, 9)), text="<p>No events this month.</p>")
        if kind == "/product?id":
            name = "".join("bcdfghjklm"[int(digit)] + "a" for digit in number)
            return page(text=f"<title>The {name} lamp</title><h1>{name}</h1><p>The {name} costs ${number}.99</p>")
        return page("/calendar?month=0", *(f"/product?id={n}" for n in range(400))) if kind == "/" else None

    with Web(answer) as web:
        run = crawl(tmp_path / "out", web.url(), "--max-pages", 3000)
    assert run.stdout.startswith("Finished") and run.count("a trap")
    assert sum("product" in path for path in paths(web)) == 400
    # Four generations, and at worst one whole lease more, if the sample missed the first three.
    assert sum("calendar" in path for path in paths(web)) <= 585 + 1000
