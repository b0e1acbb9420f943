"""Regional and general dispatchers, and the command line."""
