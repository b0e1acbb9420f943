"""A whole cluster on this machine, for `orbweave crawl`."""
