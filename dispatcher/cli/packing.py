"""`orbweave init --pack`: one machine's share of a cluster's folder, as a tar file. Never the authority's key."""

import io
import re
import sys
import tarfile
import time
from pathlib import Path

from crawler.base import config as configuration
from crawler.base.errors import UserError
from crawler.base.settings import Config
from crawler.base.text import printable
from dispatcher.cli import certificates

START = "tar -xC / && sh /etc/orbweave/start.sh"
_HOMES = {".conf": "etc/sysusers.d", ".sh": "etc/orbweave"}


def host_in(address: str) -> str:
    return "localhost" if address.startswith("unix:") else address.rpartition(":")[0].strip("[]")


def holders_of(config: Config) -> dict[tuple[str, str], list[str]]:
    """The role and name of each certificate that the configuration calls for, with its hosts."""
    general = {("general", "general"): [host_in(config.general.address)]} if config.general else {}
    regional = {("dispatcher", name): [host_in(node.address)] for name, node in config.dispatchers.items()}
    return general | regional | {("pool", "pool"): [], ("admin", "admin"): []}


def _daemons(config: Config, names: list[str]) -> tuple[set[str], set[tuple[str, str]]]:
    """The units that run these daemons, and the certificates that they need."""
    units, holders = set[str](), set[tuple[str, str]]()
    for word in names:
        name, _, number = word.partition(":")
        if word == "general" and config.general:
            units.add("general.service")
            holders.add(("general", "general"))
        elif name in config.dispatchers and (name == word or re.fullmatch("[0-9]{1,4}", number)):
            units.add(f"spider@{word}.service")
            holders.add(("pool", "pool"))
            if name == word:
                units |= {f"dispatcher@{name}.service", "locality.timer"}
                holders.add(("dispatcher", name))
        else:
            raise UserError(
                f"no daemon is called {word}{configuration.nearest(word, ['general', *config.dispatchers])}"
            )
    return {f"orbweave-{unit}" for unit in units}, holders


def pack(config: Config, tls: Path, folder: Path, names: list[str]) -> None:
    units, holders = _daemons(config, names)
    if sys.stdout.isatty():
        raise UserError(f"--pack writes a tar file with keys in it; pipe it to ssh root@HOST '{START}'")
    files = {
        "etc/orbweave/cluster.toml": (0o640, folder / "cluster.toml"),
        "etc/orbweave/tls/ca.crt": (0o644, tls / "ca.crt"),
    }
    for role, name in sorted(holders):
        file = tls / f"{certificates.stem(role, name)}.crt"
        if not file.exists():
            raise UserError(f"there is no {file}; `orbweave init` makes it")
        for host in holders_of(config)[role, name]:
            if not certificates.covers(certificates.load(file), host):
                raise UserError(f"{file} does not name {host}; mend it with --renew {role}:{name}")
        for each in (file, file.with_suffix(".key")):
            files[f"etc/orbweave/tls/{each.name}"] = (0o600, each)
    for file in sorted((folder / "systemd").iterdir()):
        for each in sorted(file.glob("*.conf")) if file.is_dir() else [file]:
            home = _HOMES.get(file.suffix, "etc/systemd/system")
            files[f"{home}/{each.relative_to(file.parent)}"] = (0o644, each)
    for place in sorted(
        {config.state_dir, config.page_store, config.checkpoints} - {"", Config().state_dir, Config().page_store}
    ):
        if not place.startswith("s3://"):
            print(printable(f"Note: the units can write to {place} only if ReadWritePaths= names it"), file=sys.stderr)

    packed = io.BytesIO()  # whole or not at all: tar would unpack a part
    with tarfile.open(fileobj=packed, mode="w") as tar:
        tar.addfile(_member("etc/orbweave", 0o755, type=tarfile.DIRTYPE))
        for name, (mode, file) in files.items():
            content = file.read_bytes()
            group = "orbweave" if mode == 0o640 else "root"
            tar.addfile(_member(name, mode, size=len(content), gname=group), io.BytesIO(content))
        for unit in sorted(units):
            template = "../" + re.sub(r"@.*\.", "@.", unit)
            wanted = f"etc/systemd/system/orbweave.target.wants/{unit}"
            tar.addfile(_member(wanted, 0o777, type=tarfile.SYMTYPE, linkname=template))
    sys.stdout.buffer.write(packed.getvalue())


def _member(name: str, mode: int, **more: object) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    for key, value in {"mode": mode, "mtime": int(time.time()), **more}.items():
        setattr(member, key, value)
    return member
