"""Coordination by etcd, and checkpoints."""
