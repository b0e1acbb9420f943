"""A fetched page's links: judged by the finder, counted for the locality log, and queued here or sent on."""

from collections.abc import Iterable, Sequence

from crawler.base.kinds import Kind, PageType
from crawler.base.seeds import Seed
from crawler.wire import spider_pb2 as pb
from dispatcher.exchange.facts import Facts
from dispatcher.exchange.locality import add_counts
from dispatcher.exchange.outbox import Outbox, lead_of
from dispatcher.exchange.rangemap import share_of
from dispatcher.frontier import intake
from dispatcher.frontier.core import Core
from dispatcher.frontier.intake import Lead
from dispatcher.frontier.origins import Site
from dispatcher.frontier.scope import NO_SITEMAPS, TOO_OLD, WITHHELD, root_of
from dispatcher.store import records
from dispatcher.store.records import BARE, EXEMPT, SEED, URGENT, Partial, Url

_RECENT = 300_000
_UNKNOWN = 1 << 40


class Links:
    def __init__(self, core: Core, outbox: Outbox, facts: Facts) -> None:
        self._core, self._outbox, self._facts = core, outbox, facts
        self._recent: dict[str, int] = {}  # URLs that are stored or sent, with their rank
        self.forget()

    def forget(self) -> None:
        """The map, the settings or the store changed under the cache."""
        self._recent.clear()
        self.share = share_of(self._core.agreement.map.owned(self._core.agreement.name))

    def add_seeds(self, seeds: Iterable[Seed], now: float) -> None:
        core, leads, roots = self._core, (Lead(flags=SEED), Lead(flags=SEED | BARE)), dict[str, None]()
        for seed in seeds:
            site, root = core.sites.of(seed.url), root_of(seed.url)
            # To state a root twice does no harm, so the first of a new host is not looked up.
            if (site.local and core.queues.is_new(site)) or not (root in roots or core.scope.has_root(site, root)):
                roots[root] = None
            self.route(site, seed.url, leads[seed.bare], now)
        self._facts.add_roots(list(roots))

    def route(self, site: Site, url: str, lead: Lead, now: float) -> None:
        """Queue or forward a URL that is not to be judged, counted, or taken for already sent."""
        if site.local:
            intake.admit(self._core, site, url, lead, now)
        else:
            self._outbox.add(site, url, lead, intake.rank(self._core, lead), True)

    def receive(self, batch: bytes, now: float) -> None:
        """Take in links that another dispatcher found."""
        core, recent = self._core, self._recent
        site_of = core.sites.of
        for link in self._outbox.unpack(batch):
            url = link.url
            known = recent.get(url, _UNKNOWN)
            if known <= 0 and not link.flags & SEED:
                continue
            lead = lead_of(link)
            if not (site := site_of(url)).local:
                self.route(site, url, lead, now)
            elif intake.admit(core, site, url, lead, now) != intake.REFUSED:
                recent[url] = min(known, intake.rank(core, lead))
        if len(recent) > _RECENT:
            recent.clear()

    def follow(self, site: Site, record: Url, outcome: pb.Outcome, tally: Partial, now: float) -> None:
        """Follow the links in one part of an outcome, adding to `tally`."""
        url, depth, flags = outcome.url, record.depth, record.flags
        for reason, number in outcome.left_out.items():
            add_counts(tally.counts, (f"links.{reason}", number))
        if (target := outcome.redirect) and target != url:
            lead = Lead(url, depth, record.kind, record.hops, record.redirects + 1, flags & (SEED | EXEMPT | URGENT))
            scope, root = self._core.scope, root_of(target)
            leads_on = flags & SEED and not scope.refuses_all(Kind.PAGE, 0, 0, lead.redirects)
            if leads_on and not scope.has_root(self._core.sites.of(root), root):
                self._facts.add_roots([root])
            tally.withheld |= records.AS_NO_SEED | records.AS_REQUISITE * (record.kind == Kind.REQUISITE)
            self._follow(site, [target], lead, "redirect", tally, now)
        if urls := outcome.requisites:
            hops = record.hops + 1 if record.kind == Kind.REQUISITE else 1
            self._follow(site, urls, Lead(url, depth, Kind.REQUISITE.value, hops, 0, EXEMPT), "requisite", tally, now)
        if record.kind == Kind.REQUISITE:
            tally.withheld |= records.AS_REQUISITE * bool(outcome.pages or outcome.feeds or outcome.sitemaps)
            return
        if target or outcome.pages or outcome.feeds or outcome.sitemaps:
            tally.withheld |= records.AS_DEEPER
        is_feed, is_list = outcome.page_type == PageType.FEED, outcome.page_type in (PageType.FEED, PageType.SITEMAP)
        # The entries of a seed that is a list are in scope wherever they are.
        seeded = is_list and bool(flags & SEED or (record.kind == Kind.SITEMAP and depth == 0))
        tally.withheld |= records.AS_NO_SEED * is_list
        if urls := outcome.pages:
            news = is_feed or (record.fetch is not None and not is_list)
            lead = Lead(url, depth + 1, Kind.PAGE.value, 0, 0, EXEMPT * seeded | URGENT * news)
            self._follow(site, self._young(urls, outcome, tally, now), lead, "page", tally, now, insist=is_feed)
        if urls := outcome.feeds:
            self._follow(site, urls, Lead(url, depth + 1, Kind.FEED.value), "feed", tally, now)
        if urls := outcome.sitemaps:
            if not (is_list or self._core.settings.sitemaps):
                self._leave_out(NO_SITEMAPS, len(urls), tally)
                return
            lead = Lead(url, depth + (not is_list), Kind.SITEMAP.value, record.hops + 1, 0, EXEMPT * is_list)
            self._follow(site, self._young(urls, outcome, tally, now), lead, "sitemap", tally, now)

    def _young(self, urls: Sequence[str], outcome: pb.Outcome, tally: Partial, now: float) -> Sequence[str]:
        if (max_age := self._core.settings.max_age) is None or not outcome.dates:
            return urls
        young = [url for url in urls if outcome.dates.get(url, now) >= now - max_age]
        self._leave_out(TOO_OLD, len(urls) - len(young), tally)
        return young

    def _leave_out(self, reason: str, number: int, tally: Partial) -> None:
        if number:
            add_counts(tally.counts, (f"links.{reason}", number))
            tally.withheld |= WITHHELD.get(reason, 0)

    def _follow(
        self, page: Site, urls: Sequence[str], lead: Lead, kind: str, tally: Partial, now: float, insist: bool = False
    ) -> None:
        core, recent, counts = self._core, self._recent, tally.counts
        scope, site_of, me = core.scope, core.sites.of, core.agreement.name
        if reason := scope.refuses_all(lead.kind, lead.depth, lead.hops, lead.redirects):
            return self._leave_out(reason, len(urls), tally)
        rank = intake.rank(core, lead)
        exempt = bool(lead.flags & (EXEMPT | SEED))
        # Most links stay on their origin, and need no judging.
        home = page.origin + "/" if (exempt or page.whole) and not scope.by_pattern else "\0"
        links = size = elsewhere = off_range = 0
        for url in urls:
            if url.startswith(home):
                site = page
            else:
                site = site_of(url)
                if reason := scope.refuses(site, url, exempt):
                    self._leave_out(reason, 1, tally)
                    continue
                if site.domain != page.domain:
                    elsewhere += 1
                    if site.owner != me:
                        off_range += 1
                        leak, peer = f"leak.{page.domain} {site.domain}", f"peer.{site.owner}.off_range"
                        add_counts(counts, (leak, 1), (peer, 1), ("off_range_bytes", len(url)))
                        tally.withheld |= records.BY_LIMIT  # its owner may refuse it
            links += 1
            size += len(url)
            if recent.get(url, _UNKNOWN) <= rank and not insist:
                continue
            if not site.local:
                tally.new_links += self._outbox.add(site, url, lead, rank, False)
            elif (result := intake.admit(core, site, url, lead, now, insist)) == intake.REFUSED:
                tally.withheld |= records.BY_LIMIT
                continue
            else:
                tally.new_links += result
            recent[url] = rank
        if len(recent) > _RECENT:
            recent.clear()
        same = links - elsewhere
        return add_counts(
            counts,
            (f"kind.{kind}.links", links),
            (f"kind.{kind}.off_range", off_range),
            ("link_bytes", size),
            ("same_domain", same),
            ("expected_in_range", same + elsewhere * self.share),
            ("hashed_in_range", links * self.share),
        )
