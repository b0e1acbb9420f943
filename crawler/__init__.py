"""Spider pools, and all that they share with dispatchers."""
