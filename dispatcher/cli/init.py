"""`orbweave init`: writes what a cluster's folder lacks, and packs each machine's part of it.

Nothing that exists is replaced, but for the certificate named by --renew.
"""

import argparse
import contextlib
import ipaddress
import json
import os
import re
import secrets
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from crawler.base import config as configuration
from crawler.base import values
from crawler.base.errors import UserError
from crawler.base.settings import NAME, RESERVED_NAMES, Config
from crawler.base.text import printable
from dispatcher.cli import certificates
from dispatcher.cli.packing import START, holders_of, host_in, pack

T = TypeVar("T")
_PACKAGE = Path(__file__).parents[1]
UNITS = _PACKAGE / "systemd" if (_PACKAGE / "systemd").is_dir() else _PACKAGE.parent / "systemd"
STATE_DIR = Config().state_dir
GENERAL_PORT = 7400

_CONFIG = """\
# One Orbweave cluster. Every machine gets this same file; docs/settings.md lists all the keys.
# A relative path starts from this file's folder.

cluster = "{cluster}"  # nodes with another id are refused
state_dir = {state_dir}  # URL stores, and WARC files in pages/

[tls]
dir = "tls"  # under systemd, each daemon is handed only its own key from here

# Keeps the range map and sums the cluster's status. The crawl goes on without it.
[general]
{general}
# These share the domains equally. Add later ones with `standby = true`, then give them a range: docs/cluster.md.
{dispatchers}
# The flags of `orbweave crawl`, with underscores.
[crawl]
contact = {contact}  # site owners see this in User-Agent
# scope = "prefix"  # or host, domain, all
# delay = 1  # least seconds between requests to a host
# max_pages_per_domain = 1_000_000
# allow_net = ["10.0.0.0/8"]  # private addresses are refused unless listed

# Each type of page has times of its own, unless these are set.
[revisit]
# min = "10m"
# max = "180d"
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Run it again to make what is missing, such as the certificate of a dispatcher that you added."
    parser.add_argument("--out", type=Path, default="cluster", metavar="DIR", help="the folder (default: cluster)")
    new = parser.add_argument_group("a new cluster (asked for on a terminal)")
    new.add_argument("--contact", metavar="URL", help="a web page or mail address where site owners can reach you")
    new.add_argument(
        "--dispatcher", action="append", metavar="NAME=HOST[:PORT]",
        help="a regional dispatcher; repeatable (default: one, for this machine alone)",
    )  # fmt: skip
    new.add_argument("--general", metavar="HOST[:PORT]", help="the general dispatcher (default: the first HOST)")
    new.add_argument("--state-dir", metavar="DIR", help=f"where the daemons write (default: {STATE_DIR})")
    later = parser.add_argument_group("an existing cluster")
    action = later.add_mutually_exclusive_group()
    action.add_argument("--add", metavar="WHO", help="make a certificate: dispatcher:NAME or admin:NAME")
    action.add_argument("--renew", metavar="WHO", help="replace one: general, pool, admin, dispatcher:NAME, admin:NAME")
    action.add_argument(
        "--pack", metavar="DAEMON,...",
        help="write one machine's files to standard output, as tar; a daemon is general, NAME for a dispatcher "
        "with a pool, or NAME:2 for one more pool",
    )  # fmt: skip
    later.add_argument("--host", action="append", help="one more host for a server's certificate; repeatable")


def run(args: argparse.Namespace) -> int:
    file: Path = args.out / "cluster.toml"
    if args.host and not (args.add or args.renew):
        raise UserError("--host goes with --add or --renew")
    if file.exists():
        if args.contact or args.dispatcher or args.general or args.state_dir:
            raise UserError(f"{file} exists and is kept; edit it, or choose another folder with --out")
    elif args.add or args.renew or args.pack:
        raise UserError(f"there is no {file}; name the cluster's folder with --out")
    else:
        _write_config(file, args)
    config = configuration.load(file)
    if not config.tls:
        raise UserError(f'{file} has no [tls] table; add one that holds dir = "tls"')
    tls = Path(config.tls.dir)
    if args.pack:
        pack(config, tls, args.out, args.pack.replace(",", " ").split())
    elif args.add or args.renew:
        _add_or_renew(config, tls, args.add or args.renew, args.host or [], renew=bool(args.renew))
    else:
        _complete(config, tls, args.out)
        _print_next_steps(config, args.out)
    return 0


def _say(line: str) -> None:
    print(printable(line))


def _checked(read: Callable[[str], T], given: str, what: str) -> T:
    try:
        return read(given.strip())
    except ValueError as error:
        raise UserError(f"bad value {given!r} for {what}: {error}") from None


def _ask(question: str, read: Callable[[str], object]) -> str:
    while True:
        try:
            read(answer := input(question).strip())
            return answer
        except ValueError as error:
            _say(f"  {error}")
        except EOFError:
            raise UserError("no answer; nothing was written") from None


def _contact(given: str) -> str:
    given = values.header_value(given)
    if re.fullmatch(r"(?i)(mailto:)?[^\s@:/()]+@[\w-]+(\.[\w-]+)+", given):
        return given if ":" in given else f"mailto:{given}"
    if re.fullmatch(r"(?i)(https?://)?[\w-]+(\.[\w-]+)+(:\d+)?(/[^\s()]*)?", given):
        return given if given.lower().startswith(("http://", "https://")) else f"https://{given}"
    raise ValueError("expected a web page or a mail address, such as https://example.org/crawler")


def _address(given: str, port: int) -> str:
    with contextlib.suppress(ValueError):
        given = f"[{ipaddress.IPv6Address(given)}]"
    if given.startswith("unix:") or not given.isascii():
        raise ValueError("expected HOST or HOST:PORT, in ASCII")
    address = values.address(given if re.search(r":\d+$", given) else f"{given}:{port}")
    if (ip := _ip(address)) and ip.is_unspecified:
        raise ValueError("expected the address at which other nodes reach this one")
    return address


def _ip(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    host = host_in(address)
    if ":" in host or host.replace(".", "").isdigit():
        return ipaddress.ip_address(host)
    return ipaddress.ip_address("127.0.0.1") if host == "localhost" else None


def _is_local(address: str) -> bool:
    return bool((ip := _ip(address)) and ip.is_loopback)


def _dispatchers(given: str) -> dict[str, str]:
    """Addresses by name. A bare host is named by its place in the list."""
    found: dict[str, str] = {}
    for place, word in enumerate(re.sub(r"\s*=\s*", "=", given).replace(",", " ").split() or ["main=127.0.0.1"], 1):
        name, _, host = word.rpartition("=")
        if not name and not re.search(r"[.:]|^localhost$", host):
            raise ValueError(f"is {host} a name or a host? Write NAME=HOST")
        name = NAME(name or f"node{place}")
        if name in found or name in RESERVED_NAMES:
            raise ValueError(f"the name {name} is taken")
        found[name] = _address(host, GENERAL_PORT + place)
    return found


def _node(address: str) -> str:
    lines = f'address = "{address}"\n'
    if not ((ip := _ip(address)) and ip.is_private):
        # On its own machine a name often means loopback, and behind NAT a public address is on no interface.
        lines += f'listen = "[::]:{address.rpartition(":")[2]}"  # every interface\n'
    return lines


def _write_config(file: Path, args: argparse.Namespace) -> None:
    contact, machines = args.contact, " ".join(args.dispatcher or [])
    if not contact:
        if not sys.stdin.isatty():
            raise UserError("--contact is needed: a web page or mail address where site owners can reach you")
        print("Site owners see a contact address in each request.")
        contact = _ask("Your web page or mail address: ", _contact)
        if not machines:
            print("Name a dispatcher for each machine, as in: east=10.0.0.1 west=10.0.0.2 north=10.0.0.3")
            machines = _ask("Dispatchers [this machine alone]: ", _dispatchers)
    dispatchers = _checked(_dispatchers, machines, "--dispatcher")
    first_host = host_in(next(iter(dispatchers.values())))
    general = _checked(lambda given: _address(given, GENERAL_PORT), args.general or first_host, "--general")
    addresses = [general, *dispatchers.values()]
    if len(set(addresses)) < len(addresses):
        raise UserError(f"two daemons would share {max(addresses, key=addresses.count)}; give each a port of its own")
    if len(set(map(_is_local, addresses))) > 1:
        raise UserError(
            f"other machines cannot reach {next(filter(_is_local, addresses))}; give that machine's address"
        )
    state_dir = os.path.abspath(os.path.expanduser(_checked(values.line, args.state_dir or STATE_DIR, "--state-dir")))
    content = _CONFIG.format(
        cluster=f"orbweave-{secrets.token_hex(4)}",
        state_dir=json.dumps(state_dir, ensure_ascii=False),
        general=_node(general),
        dispatchers="\n".join(f"[dispatchers.{name}]\n{_node(address)}" for name, address in dispatchers.items()),
        contact=json.dumps(_checked(_contact, contact, "--contact")),
    )
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = file.with_suffix(".toml.new")
    draft.touch(mode=0o600)  # it may come to hold sites' passwords
    draft.write_text(content, encoding="utf-8")
    draft.rename(file)
    _say(f"Wrote {file}")


def _issue(tls: Path, role: str, name: str, hosts: list[str], file: Path) -> None:
    certificates.issue(tls, role, name, hosts, file.parent)
    _say(f"Wrote {os.path.relpath(file)} and its key, valid until {certificates.load(file).not_valid_after_utc:%F}")


def _complete(config: Config, tls: Path, folder: Path) -> None:
    if not (tls / "ca.crt").exists():
        certificates.make_authority(tls, config.cluster)
        _say(f"Wrote {os.path.relpath(tls / 'ca.crt')} and its key, which can admit anyone: keep ca.key off the nodes")
    for (role, name), hosts in holders_of(config).items():
        file = tls / f"{certificates.stem(role, name)}.crt"
        if not file.exists() and not file.with_suffix(".key").exists():
            _issue(tls, role, name, hosts, file)
    if not (folder / "systemd").exists():
        shutil.copytree(UNITS, folder / "systemd")
        _say(f"Wrote {folder / 'systemd'}/")


def _add_or_renew(config: Config, tls: Path, who: str, more_hosts: list[str], *, renew: bool) -> None:
    role, _, name = who.partition(":")
    name = _checked(NAME, name or role, "a certificate's name")
    holders = holders_of(config)
    personal = role == "admin" and name != "admin"
    if (role, name) not in holders and not personal:
        if role == "dispatcher" and ":" in who:
            raise UserError(f"add [dispatchers.{name}] with its address to cluster.toml first")
        known = ", ".join(kind if kind == title else f"{kind}:{title}" for kind, title in holders)
        raise UserError(f"no certificate is called {who}; choose from {known} and admin:NAME")
    if more_hosts and role not in certificates.SERVERS:
        raise UserError(f"a {role} certificate names no host")
    file = (tls / f"admin-{name}" if personal else tls) / f"{certificates.stem(role, name)}.crt"
    if renew != (file.exists() or file.with_suffix(".key").exists()):
        raise UserError(f"there is no {file}; --add makes it" if renew else f"{file} exists; --renew replaces it")
    hosts = [host_in(_checked(lambda given: _address(given, 1), host, "--host")) for host in more_hosts]
    if not hosts and file.exists():
        hosts = certificates.hosts_of(certificates.load(file))
    _issue(tls, role, name, holders.get((role, name), []) + hosts, file)
    if personal:
        shutil.copy(tls / "ca.crt", file.parent)


def _print_next_steps(config: Config, folder: Path) -> None:
    nodes = ({"general": config.general} if config.general else {}) | config.dispatchers
    machines: dict[str, list[str]] = {}
    for name, node in nodes.items():
        machines.setdefault("" if _is_local(node.address) else host_in(node.address), []).append(name)
    init = "orbweave init" + ("" if folder == Path("cluster") else f" --out {shlex.quote(str(folder))}")
    print("\nWith orbweave installed in /opt/orbweave on each machine, this starts the cluster:")
    for host, names in machines.items():
        _say(f"  {init} --pack {','.join(names)} | {f'ssh root@{host}' if host else 'sudo sh -c'} '{START}'")
    _say(f"  orbweave seed --config {shlex.quote(str(folder / 'cluster.toml'))} https://example.org/")
