"""Readers for settings. Each takes a TOML value or the text of a flag, and raises ValueError with the cause."""

import ipaddress
import math
import re
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
Reader = Callable[[object], T]

MOST = 10**15  # exact as a float, and far within the 64 bits in which numbers are stored and sent
_QUANTITY = re.compile(r"(\d++(?:_\d++)*+\.?\d*+(?:e[-+]?\d++)?|\.\d++)\s*+([a-z]*+)")
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800, "y": 31536000}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1024), ("ib", 1024), ("b", 1000))
}


def _quantity(value: object, units: dict[str, float] | dict[str, int], example: str) -> float:
    found = _QUANTITY.fullmatch(str(value).strip().lower())
    if not found or found[2] not in units:
        raise ValueError(f"expected {example}")
    if (number := float(found[1]) * units[found[2]]) > MOST:
        raise ValueError(f"must be at most {MOST:,}")
    return number


def duration(value: object) -> float:
    return _quantity(value, _SECONDS, 'seconds, or a duration such as "90s", "6h" or "30d"')


def interval(value: object) -> float:
    return math.inf if value == "never" else positive(duration)(value)


def size(value: object) -> int:
    return round(_quantity(value, _BYTES, 'bytes, or a size such as "500kB" or "1GiB"'))


def count(value: object) -> int:
    number = _quantity(value, {"": 1}, "a whole number")
    if not number.is_integer():
        raise ValueError("expected a whole number")
    return int(number)


def positive(read: Reader[T]) -> Reader[T]:
    def checked(value: object) -> T:
        if not (number := read(value)):
            raise ValueError("must be above 0")
        return number

    return checked


def boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("expected true or false")
    return value


def line(value: object) -> str:
    if not isinstance(value, str) or re.search("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", value):
        raise ValueError("expected one line of text")
    return value


def header_value(value: object) -> str:
    if not line(value).isascii():
        raise ValueError("expected ASCII text, since it is sent in a header")
    return line(value).strip()


def matching(pattern: str, example: str) -> Reader[str]:
    def checked(value: object) -> str:
        if not re.fullmatch(pattern, text := line(value).strip()):
            raise ValueError(f"expected {example}")
        return text

    return checked


def one_of(*choices: str) -> Reader[str]:
    return matching("|".join(choices), "one of " + ", ".join(choices))


def regex(value: object) -> str:
    try:
        return re.compile(line(value)).pattern
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None


def network(value: object) -> str:
    return str(ipaddress.ip_network(line(value).strip(), strict=False))


def address(value: object) -> str:
    text = matching(r"unix:.+|(\[[0-9a-fA-F:.]+\]|[\w.-]+):\d{1,5}", "HOST:PORT or unix:PATH")(value)
    if not text.startswith("unix:") and not 0 < int(text.rpartition(":")[2]) < 65536:
        raise ValueError("expected a port from 1 to 65535")
    return text


def headers(value: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, dict):
        raise ValueError('expected a table such as { "X-Key" = "value" }')
    name = matching(r"[\w!#$%&'*+.^`|~-]+", "a header's name")
    return tuple((header_value(name(key)), header_value(text)) for key, text in value.items())


def many(read: Reader[T], separator: str | None = None) -> Reader[tuple[T, ...]]:
    """A list, or a single value; with `separator`, each item may hold several."""

    def each(value: object) -> tuple[T, ...]:
        items = value if isinstance(value, list) else [value]
        if separator:
            items = [part for item in items for part in line(item).split(separator) if part.strip()]
        return tuple(map(read, items))

    return each
