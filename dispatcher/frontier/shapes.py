"""The readable pattern that a URL shares with its likes, such as `/calendar/{n}/{n}?view=*`.

A pattern is under 160 characters, and does not depend on the order of a query's parameters.
"""

import re
from functools import lru_cache

ANY_PATH = "/**"
_MOST_NAMED_FOLDERS = 3
_MOST_FOLDERS = 5
_MOST_KEYS = 2  # facets combine without end, so longer queries share one pattern
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_SESSION = re.compile(r"[?&;]([\w.-]{0,20}sess(?:ion)?[_-]?(?:id|key)?|sid|oscsid|zenid|cftoken)=[^?&;]*", re.I)
_WORD = re.compile(r"[A-Za-z_~.]{0,24}(-[A-Za-z]{1,12})?|v0")
_DATE = re.compile(r"0000-00?(-00?)?")
_KEY = re.compile(r"(?:^|[&;])([^=&;]*=?)[^&;]*")
_EXTENSION = re.compile(r"\.[A-Za-z]\w{0,4}$")


def pattern_of(url: str) -> str:
    return patterns_of(url)[0]


def patterns_of(url: str) -> tuple[str, str]:
    """The URL's pattern, and the wider one of the same query on any path.

    Without a query the wider one is "". With a session id both are the wider one.
    """
    # URLs that differ only in their digits share a cache entry.
    return _patterns(_target(url)[:512].encode().translate(_ZEROS))


def page_of(url: str) -> str:
    """What names the page itself: all but the session id if there is one, and otherwise the path."""
    page, found = _SESSION.subn("", _target(url))
    return page if found else page.partition("?")[0]


def _target(url: str) -> str:
    return url[url.find("/", 8) :]


@lru_cache(maxsize=1024)
def _patterns(target: bytes) -> tuple[str, str]:
    text = target.decode()
    if "=" in text and (session := _SESSION.search(text)):
        pattern = f"{ANY_PATH}?{session[1]}=*"
        return pattern, pattern
    path, _, query = text.partition("?")
    folders, _, name = path.rpartition("/")
    if not name and not query and folders:
        folders, _, name = folders.rpartition("/")
        return f"{_folders(folders)}/{_segment(name, False)}/", ""
    path = f"{_folders(folders)}/{_segment(name, bool(query))}"
    if not query:
        return path, ""
    keys = _KEY.findall(query)
    query = "*&*&*"
    if len(keys) <= _MOST_KEYS:
        query = "&".join(sorted({f"{key[:-1][:20].replace('0', '#')}=*" if "=" in key else "*" for key in keys}))
    return f"{path}?{query}", f"{ANY_PATH}?{query}"


@lru_cache(maxsize=1024)
def _folders(folders: str) -> str:
    names = folders.split("/")[1:]
    shown = [f"/{_segment(name, n < _MOST_NAMED_FOLDERS)}" for n, name in enumerate(names[:_MOST_FOLDERS])]
    return "".join(shown)[:64] + ANY_PATH * (len(names) > _MOST_FOLDERS)


def _segment(name: str, keep_word: bool) -> str:
    if not name or (keep_word and _WORD.fullmatch(name)):
        return name.replace("v0", "v{n}")
    extension = found[0] if "." in name and (found := _EXTENSION.search(name)) else ""
    stem = name.removesuffix(extension)
    return ("{n}" if stem.isdigit() else "{date}" if _DATE.fullmatch(stem) else "*") + extension
