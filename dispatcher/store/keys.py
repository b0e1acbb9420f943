"""Every key of the store. Each begins with a type byte; those that move with their range go on with the point.

A host's key is its point followed by its name.
"""

FORMAT_VERSION = 1

# These move with their range.
URL = b"U"  # point, URL: Url
HOST = b"H"  # host key: Host
QUEUE = b"Q"  # host key, 0, band, number: the URL
TIMER = b"T"  # host key, 0, due time in ms, URL: nothing
DOMAIN = b"D"  # point: Domain
ROBOTS = b"R"  # point, origin: packed rules
MEMORY = b"M"  # host key: Memory
PARTIAL = b"P"  # point, URL: the counts of a page whose links are still arriving
MOVING = (DOMAIN, HOST, MEMORY, PARTIAL, QUEUE, ROBOTS, TIMER, URL)

# These stay.
OUTBOX = b"o"  # the target's point, URL: a LinkBatch of one link
SENT = b"s"  # the target's point, URL: the rank at which it entered the outbox
KEPT = b"k"  # peer, 0, number: Kept
FACT = b"f"  # incarnation, number: Fact
SCOPE = b"r"  # a seed's domain, subdomain, and port and folder, each followed by a space: nothing
RULE = b"u"  # domain, 0, name: Rule
VERSION = b"mversion"
LEDGER = b"mledger"
MAP = b"mmap"
SUFFIXES = b"msuffixes"
LOANS = b"mloans"  # the addresses lent to peers
REVIVED = b"mrevived"  # the epoch of the checkpoint that this store was made from

FIRST_POINT, LAST_POINT = bytes(16), b"\xff" * 16
Span = tuple[bytes, bytes]  # the first and the last point, inclusive
EVERYTHING: Span = (FIRST_POINT, LAST_POINT)


def bounds(kind: bytes, span: Span) -> tuple[bytes, bytes]:
    """The keys of one type in a span. What follows a point is ASCII."""
    return kind + span[0], kind + span[1] + b"\xff"


def under(prefix: bytes) -> tuple[bytes, bytes]:
    return prefix, prefix + b"\xff" * 17


def queue(host_key: bytes, band: int, number: int) -> bytes:
    return b"Q%b\0%c%b" % (host_key, band, number.to_bytes(5))


def timer(host_key: bytes, due_ms: int, url: str = "") -> bytes:
    return b"T%b\0%b%b" % (host_key, due_ms.to_bytes(6), url.encode())


def split_timer(host_key: bytes, key: bytes) -> tuple[int, str]:
    start = len(host_key) + 2
    return int.from_bytes(key[start : start + 6]), key[start + 6 :].decode()
