"""A node's certificate and key, and the authority that it trusts."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from crawler.base.errors import UserError
from crawler.base.settings import Config


@dataclass(frozen=True, slots=True)
class Identity:
    authority: bytes
    certificate: bytes
    key: bytes = field(repr=False)


def load_identity(config: Config, stem: str) -> Identity | None:
    """STEM.crt and STEM.key, from systemd's credentials or else from tls.dir; None without [tls]."""
    if config.tls is None:
        return None
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    folder = Path(credentials if credentials and Path(credentials, "ca.crt").exists() else config.tls.dir)
    files = []
    for path in (folder / "ca.crt", folder / f"{stem}.crt", folder / f"{stem}.key"):
        files.append(path.read_bytes())
        if b"-----BEGIN" not in files[-1]:
            raise UserError(f"{path} is not a PEM file; `orbweave init` makes the certificates")
    return Identity(*files)
