"""Pages whose WARC file was lost with a pool's disk."""

import trio

from crawler.base.errors import Code, Refusal, UserError
from crawler.base.settings import Config
from crawler.pages.shelf import open_shelf
from dispatcher.regional.node import Node
from dispatcher.store import keys, records


def stored_files(config: Config) -> set[str]:
    """The names in the page store as this machine sees it. An open file is synced before it is reported. Blocks."""
    return {name.rpartition("/")[2].removesuffix(".open") for name in open_shelf(config.page_store, config.s3).names()}


async def refetch_lost(node: Node, prefix: str, *, dry_run: bool) -> int:
    """Queue the URLs whose content is in a file of such a name that the page store lacks. Returns how many."""
    core, began, epoch, found = node.core, node.clock(), node.agreement.map.epoch, 0
    try:
        stored = await trio.to_thread.run_sync(stored_files, node.agreement.config, abandon_on_cancel=True)
    except UserError as error:
        raise Refusal(Code.UNAVAILABLE, str(error)) from None
    for rows in core.store.slices(*keys.bounds(keys.URL, keys.EVERYTHING)):
        for key, value in rows:
            record = records.decode_url(value)
            if (last := record.fetch) and last.at < began and last.file.startswith(prefix) and last.file not in stored:
                site = core.sites.of(url := key[17:].decode())
                found += site.local
                if site.local and not dry_run:
                    last.date = last.file = ""  # so it is fetched and archived whole
                    core.queues.requeue(site, url, record, began)
        node.commit_changes(sync=False)
        await trio.sleep(0)
    node.commit()
    if node.agreement.map.transfer or node.agreement.map.epoch != epoch:
        raise Refusal(Code.UNAVAILABLE, "a range moved meanwhile; call again")
    return found
