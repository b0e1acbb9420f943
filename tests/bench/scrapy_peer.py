"""Scrapy as its manual sets it up for broad crawls, storing nothing. Run by its own Python: scrapy_peer.py SEEDS."""

import sys
from pathlib import Path

from scrapy import Spider
from scrapy.crawler import CrawlerProcess

SETTINGS = {
    "CONCURRENT_REQUESTS": 100,
    "REACTOR_THREADPOOL_MAXSIZE": 20,
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.DownloaderAwarePriorityQueue",
    "DOWNLOAD_TIMEOUT": 15,
    "DOWNLOAD_DELAY": 0,
    "ROBOTSTXT_OBEY": True,
    **dict.fromkeys(("COOKIES_ENABLED", "RETRY_ENABLED", "LOG_ENABLED", "TELNETCONSOLE_ENABLED"), False),
}


class Peer(Spider):
    name = "peer"

    def parse(self, response):
        return response.follow_all({href.partition("#")[0] for href in response.xpath("//a/@href").getall()} - {""})


if __name__ == "__main__":
    runner = CrawlerProcess(SETTINGS)
    runner.crawl(Peer, start_urls=Path(sys.argv[1]).read_text().splitlines())
    runner.start()
