"""The general dispatcher."""
