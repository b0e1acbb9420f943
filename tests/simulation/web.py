"""A small random web that judges each request as a site's owner would, by the true time."""

from collections import Counter, defaultdict

WINDOW_S = 10
_ROUNDING_S = 1e-4
OUTSIDE = "http://outside.test/"


class Broken(AssertionError):
    """A promise of the crawler does not hold."""


def require(holds, *words):
    if not holds:
        raise Broken(" ".join(map(str, words)))


def host_of(url):
    return url.split("/")[2]


def domain_of(url):
    return ".".join(host_of(url).split(".")[-2:])


class Web:
    def __init__(self, world, settings):
        self._world, self._settings, random = world, settings, world.random
        self.domains = [f"d{number}.test" for number in random.sample(range(1000), random.randint(3, 8))]
        hosts = self.domains + [f"sub.{domain}" for domain in self.domains if random.random() < 0.4]
        crowded = random.random() < 0.4  # one address, and enough to fetch at once to use up its rate
        self.addresses = {host: f"192.0.2.{1 if crowded else random.randint(1, 3)}" for host in hosts}
        self.crawl_delays_s = {host: 0 if crowded else random.choice((0, 0, 0, 2, 4)) for host in hosts}
        roots = [f"http://{domain}/" for domain in self.domains]
        self.seeds = roots[:1] if settings.scope == "all" else roots
        urls = [f"http://{host}/{n}" for host in hosts for n in range(random.randint(1, 20 if crowded else 7))]
        random.shuffle(urls)
        urls = roots + urls
        self.links = {url: [] for url in urls}
        for index, url in enumerate(urls[1:], 1):  # most pages have one way in, so a lost link shows
            self.links[random.choice(urls[: index // 8 + 1] if crowded else urls[max(index - 5, 0) : index])].append(
                url
            )
        for url, links in self.links.items():
            extra = random.sample(urls[: urls.index(url)], min(urls.index(url), random.choice((0, 0, 1, 4))))
            links += extra + [OUTSIDE] * (settings.scope != "all" and random.random() < 0.2)
        self._troubles = {url: random.choice((503, 0)) for url in urls if random.random() < 0.04}
        self.served, self.errors = Counter(), set()
        self._asked_by, self._ended_at, self._starts = {}, {}, defaultdict(list)

    def begin(self, url, pool, knows_robots):
        """Crawl-delay cannot bind the fetch of robots.txt by which the crawler learns of it."""
        host, now, settings = host_of(url), self._world.now, self._settings
        self._world.note(pool, "asks for", url, "at", self.addresses[host])
        require(host not in self._asked_by, "two requests at a time to", host)
        self._asked_by[host] = pool
        rest_s = now - self._ended_at.get(host, -1e9) + _ROUNDING_S
        require(rest_s >= settings.delay, "delay broken:", host, "rested", rest_s)
        require(not knows_robots or rest_s >= self.crawl_delays_s[host], "Crawl-delay broken:", host, "rested", rest_s)
        if settings.ip_delay:
            starts, most = self._starts[self.addresses[host]], round(WINDOW_S / settings.ip_delay)
            spread_s = now - starts[-most] + _ROUNDING_S if len(starts) >= most else WINDOW_S
            require(spread_s >= WINDOW_S, "address rate broken:", most + 1, "requests in", spread_s)
            starts.append(now)

    def end(self, url):
        del self._asked_by[host_of(url)]
        self._ended_at[host_of(url)] = self._world.now

    def status(self, url):
        """0 for a broken connection. A page fails at most once."""
        status = self._troubles.pop(url, 200)
        self.served[url] += status == 200
        if status == 503:
            self.errors.add(url)
        return status
