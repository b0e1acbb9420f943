"""The URL store: keys, records and LevelDB."""
