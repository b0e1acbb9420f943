"""`orbweave pages verify` and `remove`."""

import argparse

from crawler.base.errors import UserError
from crawler.base.text import printable
from dispatcher.cli.pages.sources import counted, open_shelves, open_store, say


def check(args: argparse.Namespace) -> int:
    from crawler.pages.verify import verify

    store = open_store(open_shelves(args))
    verdict = verify(store, args.reindex, lambda fault: print(printable(fault)))
    still_open = sum(warc.is_open for warc in store.warcs.values())
    print(
        f"{counted(verdict.captures, 'capture')} in {counted(len(store.warcs), 'file')}"
        + (f" ({still_open} open)" if still_open else "")
        + (f", {verdict.reindexed} indexed anew" if verdict.reindexed else "")
        + f": {counted(verdict.faults, 'fault') if verdict.faults else 'no faults'}"
    )
    return 1 if verdict.faults else 0


def take_down(args: argparse.Namespace) -> int:
    from publicsuffixlist import PublicSuffixList

    from crawler.pages.removal import remove

    if PublicSuffixList(accept_unknown=False).is_public(args.domain):
        raise UserError(f"{args.domain} is a public suffix, shared by many sites; name one domain under it")
    shelves, whose = open_shelves(args), f"of {args.domain} and its subdomains"
    store = open_store(shelves)
    if args.dry_run:
        print(f"would remove {counted(sum(map(len, store.histories(args.domain))), 'capture')} {whose}")
        return 0
    done = remove(shelves, args.domain)
    if done.captures:
        print(f"removed {counted(done.captures, 'capture')} {whose} from {counted(done.files, 'file')}")
        target = "--config FILE" if args.config else "--out DIR"
        print(
            f"a crawl may fetch them again unless the domain is blocked, as by: orbweave block {target} {args.domain}"
        )
    elif not done.left:
        print(f"found no captures {whose}")
    if store.remote:
        say("pools keep files on their own disks until they are uploaded: run this on each pool's host, with --config")
    for path in done.left:
        say(f"{path} is being written and still holds some; block the domain, then run this again")
    return 1 if done.left else 0
