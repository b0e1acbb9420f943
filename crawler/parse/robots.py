"""robots.txt by RFC 9309, with Crawl-delay and Sitemap lines.

Patterns and paths are compared in one spelling, so how either was percent-encoded changes no answer.
"""

import re
from collections.abc import Iterable
from typing import Self

MAX_ROBOTS_BYTES = 512 * 1024
MAX_SITEMAPS = 100
MAX_DELAY_S = 86400.0
# What one URL may cost, in characters searched. Only tens of thousands of wildcards reach it.
_MAX_WORK = 4_000_000
_SEARCH_OVERHEAD = 100

_BOM = re.compile(rb"\A\xef(?:\xbb\xbf?)?")
_LINE = re.compile(r"[ \t]*+([A-Za-z]++(?:[-_ ](?i:agent|delay|map))?)(?:[ \t]*+:|[ \t])([^#]*)")
_AGENT = re.compile(r"\*(?!\S)|[a-z_-]*")
_DELAY = re.compile(r"\d+(?:[.,]\d*)?|\.\d+")
_DISALLOW = frozenset({"disallow", "dissallow", "dissalow", "disalow", "diasllow", "disallaw"})
_ODD = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9\-._~:/?@!&()+,;=]")
_UNRESERVED = re.compile(r"[A-Za-z0-9\-._~]")


def _respell(match: re.Match[str]) -> str:
    octet = int(match[0][1:], 16) if len(match[0]) == 3 else ord(match[0])
    return chr(octet) if _UNRESERVED.match(chr(octet)) else f"%{octet:02X}"


def _pattern(value: str) -> str:
    """`value` in the one spelling, where * and a final $ are the only special characters left."""
    parts = re.split(r"\*+", value.removesuffix("$"))
    return "*".join(_ODD.sub(_respell, part) for part in parts) + "$" * value.endswith("$")


class Robots:
    """The rules that one robots.txt sets for one crawler."""

    __slots__ = ("_lengths", "_plain", "_rules", "_wild", "delay_s", "sitemaps")

    def __init__(self, rules: Iterable[str] = (), delay_s: float = 0.0, sitemaps: Iterable[str] = ()) -> None:
        """A rule is + or -, then its pattern."""
        self.delay_s = delay_s
        self.sitemaps = list(sitemaps)
        self._rules = list(rules)
        # A rank is odd for Allow, so the highest is the longest pattern, and Allow wins a tie.
        self._plain: dict[str, int] = {}
        self._wild: list[tuple[int, str, list[str], str | None]] = []
        for rule in self._rules:
            pattern, rank = rule[1:], 2 * len(rule) + (rule[0] == "+")
            if "*" in pattern:
                first, *middle = pattern.removesuffix("$").split("*")
                last = middle.pop() if pattern.endswith("$") else None
                self._wild.append((rank, first, middle, last))
            else:
                self._plain[pattern] = max(rank, self._plain.get(pattern, 0))
        self._wild.sort(key=lambda rule: -rule[0])
        self._lengths = sorted({len(pattern) for pattern in self._plain}, reverse=True)

    @classmethod
    def parse(cls, content: bytes, token: str) -> Self:
        if len(content) >= MAX_ROBOTS_BYTES:  # half a rule would say something else than the whole
            content = content[: max(content.rfind(end, 0, MAX_ROBOTS_BYTES) for end in b"\r\n") + 1]
        if content.startswith((b"\xff\xfe", b"\xfe\xff")):
            content = content.decode("utf-16", "replace").encode()
        token = token.lower()
        rules: dict[str, dict[str, None]] = {}
        delays: dict[str, float] = {}
        sitemaps: dict[str, None] = {}
        agents: set[str] = set()
        waiting: set[str] = set()  # a Crawl-delay ends no group, but is meant for the agents named since the last one
        in_rules = delayed = False
        for line in _BOM.sub(b"", content).splitlines():
            if not (match := _LINE.match(line.decode("latin-1"))):
                continue
            key, value = re.sub("[-_ ]", "", match[1].lower()), match[2].strip(" \t\v\f")
            if key == "useragent":
                if in_rules or delayed:
                    waiting, delayed = set(), False
                if in_rules:
                    agents, in_rules = set(), False
                if (name := _AGENT.findall(value.lower())[0]) in (token, "*"):
                    agents.add(name)
                    waiting.add(name)
                    rules.setdefault(name, {})
            elif key == "allow" or key in _DISALLOW:
                in_rules = True
                if agents and value.startswith(("/", "*")):
                    rule = "-+"[key == "allow"] + _pattern(value)
                    for name in agents:
                        rules[name][rule] = None
            elif key == "crawldelay" and (number := _DELAY.match(value)):
                delayed = True
                for name in waiting:
                    delays[name] = max(delays.get(name, 0.0), min(float(number[0].replace(",", ".")), MAX_DELAY_S))
            elif key == "sitemap" and value and len(sitemaps) < MAX_SITEMAPS:
                sitemaps[value.encode("latin-1").decode(errors="replace")] = None
        group = token if token in rules else "*"
        ours = rules.get(group, {})
        return cls(ours if any(rule[0] == "-" for rule in ours) else (), delays.get(group, 0.0), sitemaps)

    def allows(self, url: str) -> bool:
        """`url` is canonical. One that would take too long to judge is not allowed."""
        if not self._rules:
            return True
        path = _ODD.sub(_respell, url[url.index("/", 8) :])
        if path == "/robots.txt":
            return True
        best, ended = 1, path + "$"
        for length in self._lengths:
            if length <= len(ended) and (rank := self._plain.get(ended[:length])):
                best = rank
                break
        searches = _MAX_WORK // (len(path) + _SEARCH_OVERHEAD)
        for rank, first, middle, last in self._wild:
            if rank <= best:
                break
            if not path.startswith(first):
                continue
            at = len(first)
            for part in middle:  # the earliest place for each part leaves most room, so nothing is tried twice
                if (searches := searches - 1) < 0:
                    return False
                if (at := path.find(part, at)) < 0:
                    break
                at += len(part)
            else:
                if last is None or path.endswith(last, at):
                    return rank % 2 == 1
        return best % 2 == 1

    def pack(self) -> bytes:
        """The rules alone, without the delay and the sitemaps. Empty when everything is allowed."""
        return "\n".join(self._rules).encode()

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls(packed.decode().split())
