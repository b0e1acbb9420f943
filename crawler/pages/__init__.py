"""The page store: WARC files, their indexes, and exports."""
