"""Domains, the unit of ownership, and their points in the hash space."""

import hashlib
import zlib
from functools import cached_property
from pathlib import Path

from publicsuffixlist import PSLFILE, PublicSuffixList


class Suffixes:
    """One edition of the Public Suffix List. A cluster keeps the one it began with, so that no domain moves."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    @classmethod
    def shipped(cls) -> "Suffixes":
        rules = (line for line in Path(PSLFILE).read_bytes().splitlines() if line and not line.startswith(b"//"))
        return cls(zlib.compress(b"\n".join(rules), 1))

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(zlib.decompress(self.packed)).digest()[:8]

    @cached_property
    def _list(self) -> PublicSuffixList:
        rules = zlib.decompress(self.packed).decode().splitlines()
        # The library would run every rule through the slow idna codec; few need it.
        rules = [rule if rule.isascii() else rule.encode("idna").decode() for rule in rules]
        return PublicSuffixList(rules, accept_encoded_idn=False)

    def domain_of(self, host: str) -> str:
        """`host` is as in a canonical URL, where only an IPv4 address ends in a number."""
        host = host.rstrip(".") or host
        if host[0] == "[" or host.rpartition(".")[2].isdigit():
            return host
        return self._list.privatesuffix(host) or host


def point_of(domain: str) -> bytes:
    """16 bytes, which sort as the big-endian number does."""
    return hashlib.md5(domain.encode(), usedforsecurity=False).digest()
