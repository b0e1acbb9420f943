"""The regional dispatcher."""
