"""Dates as servers, sitemaps and feeds write them, in seconds since the epoch. A date without a zone is in UTC."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def http_date(text: str) -> float | None:
    """The three forms of HTTP, the RFC 822 dates of RSS, and the ISO 8601 dates of sitemaps and Atom."""
    text = text.strip().rpartition("\n")[2]
    if len(text) > 100:
        return None
    try:
        if text[:4].isdigit() and text[4:5] in ("", "-"):
            moment = datetime.fromisoformat(text.upper() + "-01-01"[len(text) - 4 :])
        else:
            moment = parsedate_to_datetime(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError, IndexError, TypeError):
        return None
