"""What we tell a site about ourselves, and how much of that the archive may hold.

An origin with credentials has a jar of its own, so its cookies reach no other port or scheme of its host either.
"""

import base64
from collections import OrderedDict
from collections.abc import Mapping
from urllib.parse import quote

from crawler.base.settings import Credentials
from crawler.base.urls import split_origin
from crawler.fetch.cookies import CONTROLS, Jar, join_pairs, split_pair
from crawler.fetch.head import Head, field_name, parse_head

MAX_JARS = 10_000
MIN_SECRET_LENGTH = 6  # shorter values occur in headers by chance, and removing them would break links
REMOVED = "REMOVED"
_SECRET_FIELDS = ("set-cookie", "set-cookie2", "cookie", "authorization", "authentication-info")
_FRAMING_FIELDS = ("content-type", "content-length", "content-encoding")

Fields = list[tuple[bytes, bytes]]


class Identity:
    def __init__(self, agent: str, origins: Mapping[str, Credentials]) -> None:
        self._common = [
            (b"User-Agent", agent.encode()),
            (b"Accept", b"text/html,application/xhtml+xml,*/*;q=0.8"),
            (b"Accept-Encoding", b"gzip, deflate, br, zstd"),
        ]
        self._logins = {origin: _Login(credentials) for origin, credentials in origins.items()}
        self._jars: OrderedDict[str, Jar] = OrderedDict()

    def fields(self, origin: str, target: str, etag: str, modified: str) -> tuple[Fields, Fields]:
        """A request's header fields, as sent and as archived."""
        fields = [(b"Host", origin.partition("://")[2].encode()), *self._common]
        if etag or modified:
            for name, received in ((b"If-None-Match", etag), (b"If-Modified-Since", modified)):
                if (value := received.partition("\n")[0].strip(" \t")) and not CONTROLS.search(value):
                    fields.append((name, value.encode("latin-1", "replace")))
        if login := self._logins.get(origin):
            fields = [field for field in fields if field[0].lower() not in login.names]
            return fields + login.fields(target, origin.startswith("https")), fields
        if self._jars and (jar := self._jars.get(host := split_origin(origin)[1])):
            self._jars.move_to_end(host)
            fields += _cookie_field(jar.pairs(target, origin.startswith("https")))
        return fields, fields

    def received(self, origin: str, target: str, head: Head) -> Head:
        """Keep a response's cookies, and give its head as it may be archived."""
        if login := self._logins.get(origin):
            return login.received(origin, target, head)
        if "set-cookie" in head.fields:
            self._jars.setdefault(split_origin(origin)[1], Jar()).store(head.fields["set-cookie"], target)
            if len(self._jars) > MAX_JARS:
                self._jars.popitem(last=False)
        return head


def _cookie_field(pairs: list[tuple[str, str]]) -> Fields:
    return [(b"Cookie", join_pairs(pairs).encode("latin-1"))] if pairs else []


class _Login:
    def __init__(self, credentials: Credentials) -> None:
        headers = {name.lower(): (name, value) for name, value in credentials.headers}
        cookies = f"{credentials.cookies};{headers.pop('cookie', ('', ''))[1]}"
        if credentials.username or credentials.password:
            token = base64.b64encode(f"{credentials.username}:{credentials.password}".encode()).decode()
            headers.setdefault("authorization", ("Authorization", f"Basic {token}"))
        self.names = {name.encode() for name in headers}
        self._fields = [(name.encode(), value.encode()) for name, value in headers.values()]
        self._cookies = [split_pair(pair) for pair in cookies.split(";") if pair.strip()]
        self._jar = Jar()
        values = [value for _, value in headers.values()]
        self._secrets = {
            *values,
            *(value.rpartition(" ")[2] for value in values),  # the token of "Bearer TOKEN"
            *(value for _, value in self._cookies),
            credentials.password.encode().decode("latin-1"),
        }

    def fields(self, target: str, secure: bool) -> Fields:
        """A cookie that the site has set replaces the configured one of its name."""
        pairs = self._jar.pairs(target, secure)
        renewed = dict(pairs)
        return self._fields + _cookie_field(pairs + [pair for pair in self._cookies if pair[0] not in renewed])

    def received(self, origin: str, target: str, head: Head) -> Head:
        secrets = {*self._secrets, *self._jar.values()}
        if "set-cookie" in head.fields:
            self._jar.store(head.fields["set-cookie"], target)
            secrets.update(self._jar.values())
        secrets = {secret for secret in secrets if len(secret) >= MIN_SECRET_LENGTH}
        secrets |= {quote(secret, safe="", encoding="latin-1") for secret in secrets}  # as a Location would hold it
        # What the URL itself shows is no secret: a cookie may well hold the site's name.
        url = origin + target
        echoes = sorted((secret for secret in secrets if secret not in url), key=len, reverse=True)
        status_line, *lines = head.archived.split("\r\n")[:-2]
        kept, name = [status_line[:12] + _without(echoes, status_line[12:])], ""
        for line in lines:
            folded = line[0] in " \t"
            name = name if folded else field_name(line)
            if name in _SECRET_FIELDS or name.encode("latin-1") in self.names:
                kept += [] if folded else [f"{line.partition(':')[0]}: {REMOVED}"]
            else:
                kept.append(line if name in _FRAMING_FIELDS else _without(echoes, line))
        return parse_head("\n".join(kept))


def _without(secrets: list[str], text: str) -> str:
    for secret in secrets:
        text = text.replace(secret, REMOVED)
    return text
