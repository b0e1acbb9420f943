"""How long an article that enters a feed takes to reach `pages export --follow`, behind a backlog of 100,000 URLs."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from tests.cluster import Cluster, text_of
from tests.product import COMMAND, until
from tests.web import Web, page

BACKLOG, ARTICLES = 100_000, 3
INTERVAL_S = 11  # a lease lasts about 5 s, so the feed falls due just after one has begun


def main():
    articles = []

    def answer(request):
        if request.path == "/feed.xml":
            items = "".join(f"<item><link>{url}</link></item>" for url in articles)
            return page(text=f'<rss version="2.0"><channel>{items}</channel></rss>', type="application/rss+xml")
        if request.path == "/sitemap.xml":
            urls = "".join(f"<url><loc>{web.url(0, f'/old/{n}')}</loc></url>" for n in range(BACKLOG // 2))
            return page(text=f"<urlset>{urls}</urlset>", type="application/xml")
        if request.path == "/":
            return page(*(f"/old/{n}" for n in range(BACKLOG // 2, BACKLOG)))
        return None if request.path == "/robots.txt" else page(text=text_of(request.url))

    revisit = {"feed": dict.fromkeys(("first", "min", "max"), INTERVAL_S)}
    with (
        tempfile.TemporaryDirectory() as folder,
        Web(answer) as web,
        Cluster(Path(folder), ["east"], crawl={"delay": 1, "ip_delay": 0.1}, revisit=revisit) as cluster,
    ):
        cluster.start_all().call("AddSeeds", urls=[web.url(0, path) for path in ("/feed.xml", "/sitemap.xml", "/")])
        cluster.wait_for(lambda one: one.queued > BACKLOG - 100, "east")
        words = ["pages", "export", f"{folder}/pages", "--follow", "--cursor", f"{folder}/cursor"]
        with subprocess.Popen([*COMMAND, *words], stdout=subprocess.PIPE, text=True) as follower:
            try:
                for number in range(ARTICLES):
                    visits = web.pages()[feed := web.url(0, "/feed.xml")]
                    until(lambda visits=visits, feed=feed: web.pages()[feed] > visits)
                    time.sleep(0.1)  # the worst moment: just after a visit
                    articles.append(web.url(0, f"/news/{number}"))
                    began = time.monotonic()
                    assert any(json.loads(line)["url"] == articles[-1] for line in follower.stdout)
                    late_s, queued = time.monotonic() - began - INTERVAL_S, cluster.status()["east"].queued
                    print(f"the feed's interval ({INTERVAL_S} s) + {late_s:.1f} s, with {queued:,} URLs queued")
            finally:
                follower.kill()


if __name__ == "__main__":
    main()
