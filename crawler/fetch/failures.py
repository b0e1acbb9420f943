"""A Failure on its way up to the fetcher, which returns it as a value.

Trouble on the network never travels as an OSError, so an OSError that leaves a fetch is from our own disk.
"""

import errno
import os

from crawler.base.capture import Failure, Fault
from crawler.base.text import printable

NO_DESCRIPTORS = "out of file descriptors"
TIMED_OUT = "timed out"
BAD_FRAMING = "bad framing"
DISCONNECTED = "connection broken"


class FetchError(Exception):
    def __init__(self, fault: Fault, reason: str, detail: str = "") -> None:
        self.failure = Failure(fault, reason, printable(detail[:300]))


def lacks_descriptors(error: OSError) -> bool:
    return error.errno in (errno.EMFILE, errno.ENFILE)


def unreachable(error: OSError, place: str) -> FetchError:
    if lacks_descriptors(error):
        return FetchError(Fault.UNREACHABLE, NO_DESCRIPTORS, "raise the limit on open files, or lower `spiders`")
    reason = "connection refused" if error.errno == errno.ECONNREFUSED else "no connection"
    return FetchError(Fault.UNREACHABLE, reason, f"{place}: {os.strerror(error.errno or errno.EIO)}")
