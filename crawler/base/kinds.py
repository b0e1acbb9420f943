"""The kinds of link and of page. Their values are stored and sent, so they never change."""

import enum


class Kind(enum.IntEnum):
    """What a URL was linked as."""

    PAGE = 0
    REQUISITE = 1
    SITEMAP = 2
    FEED = 3


class PageType(enum.IntEnum):
    """What a URL turned out to be."""

    ARTICLE = 0
    HOME = 1
    LISTING = 2
    FEED = 3
    SITEMAP = 4
    DOCUMENT = 5
    ASSET = 6
    ERROR = 7
