"""The rest between two requests to a host: pools keep it within a lease, and dispatchers between leases."""

MAX_RESPONSE_REST_S = 30


def rest_s(delay_s: float, crawl_delay_s: float, response_s: float) -> float:
    return max(delay_s, crawl_delay_s, min(2 * response_s, MAX_RESPONSE_REST_S) if delay_s else 0)
