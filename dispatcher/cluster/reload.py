"""What a dispatcher, regional or general, can take from a configuration that it reads again."""

from crawler.base.errors import UserError
from crawler.base.settings import Config, NodeSettings

_FIXED = ("cluster", "state_dir", "checkpoints", "tls", "etcd", "s3")


def check_reload(old: Config, new: Config, before: NodeSettings | None, after: NodeSettings | None) -> None:
    """`before` and `after` are this node's own table in each."""
    changed = [key for key in _FIXED if getattr(old, key) != getattr(new, key)]
    changed += [key for key in ("address", "listen", "metrics") if getattr(before, key) != getattr(after, key, None)]
    if changed:
        raise UserError(f"a change of {changed[0]} needs a restart, so the old settings stay")
