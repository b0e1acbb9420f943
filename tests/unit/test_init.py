"""`orbweave init` writes a cluster that works, hands each machine only its own keys, and replaces nothing unasked."""

import argparse
import io
import os
import pty
import ssl
import subprocess
import sys
import tarfile

import pytest

from crawler.base import config
from crawler.base.errors import UserError
from dispatcher.cli import certificates, init

THREE = "--contact ops@example.org --dispatcher east=10.0.0.1 --dispatcher west=West.example --dispatcher north=fd00::3"


@pytest.fixture
def command(tmp_path, capsysbinary):
    def run(words):
        parser = argparse.ArgumentParser()
        init.configure(parser)
        capsysbinary.readouterr()
        assert init.run(parser.parse_args(["--out", str(tmp_path), *words.split()])) == 0
        return capsysbinary.readouterr().out

    return run


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def shake_hands(tls, server, client, host):
    """Mutual TLS under OpenSSL's strict rules. Returns the client's name as the server sees it."""
    ends, there, back = [], ssl.MemoryBIO(), ssl.MemoryBIO()
    for protocol, stem in ((ssl.PROTOCOL_TLS_SERVER, server), (ssl.PROTOCOL_TLS_CLIENT, client)):
        context = ssl.SSLContext(protocol)
        context.verify_mode, context.verify_flags = ssl.CERT_REQUIRED, ssl.VERIFY_X509_STRICT
        context.load_verify_locations(tls / "ca.crt")
        context.load_cert_chain(tls / f"{stem}.crt", tls / f"{stem}.key")
        ends.append(context)
    serving, calling = ends[0].wrap_bio(there, back, server_side=True), ends[1].wrap_bio(back, there, False, host)
    for end in (calling, serving):
        with pytest.raises(ssl.SSLWantReadError):
            end.do_handshake()
    calling.do_handshake()
    serving.do_handshake()
    return serving.getpeercert()["subject"][0][0][1]


def test_certificates_serve_their_own_host_and_role(command, tmp_path):
    command(THREE)
    tls = tmp_path / "tls"
    assert shake_hands(tls, "general", "dispatcher-west", "10.0.0.1") == "dispatcher:west"
    assert shake_hands(tls, "dispatcher-west", "pool", "west.example") == "pool:pool"
    assert shake_hands(tls, "dispatcher-north", "admin", "fd00::3") == "admin:admin"
    with pytest.raises(ssl.SSLCertVerificationError, match="mismatch"):
        shake_hands(tls, "dispatcher-east", "pool", "10.0.0.2")
    certificates.issue(tls, "pool", "pool", ["10.0.0.1"])
    with pytest.raises(ssl.SSLCertVerificationError, match="purpose"):
        shake_hands(tls, "pool", "admin", "10.0.0.1")
    assert {file.stat().st_mode & 0o777 for file in tls.glob("*.key")} == {0o600}


def test_the_configuration_loads_with_its_examples_too(command, tmp_path):
    command(THREE)
    file = tmp_path / "cluster.toml"
    loaded = config.load(file)
    assert [node.address for node in loaded.dispatchers.values()] == [
        "10.0.0.1:7401",
        "West.example:7402",
        "[fd00::3]:7403",
    ]
    assert (loaded.crawl.contact, loaded.tls.dir) == ("mailto:ops@example.org", str(tmp_path / "tls"))
    rows = [row[2:] if row.startswith("# ") and row.split()[2] == "=" else row for row in file.read_text().splitlines()]
    file.write_text("\n".join(rows))
    assert config.load(file).revisit.min == 600


def test_a_second_run_only_adds_what_is_missing(command, tmp_path):
    command(THREE)
    with open(tmp_path / "cluster.toml", "a") as file:
        file.write('[dispatchers.south]\naddress = "10.0.0.4:7401"\n')
    before = contents(tmp_path)
    for words in (THREE, "--add pool", "--add dispatcher:east"):
        with pytest.raises(UserError, match="exists"):
            command(words)
    command("")
    changed = {name for name, _ in contents(tmp_path).items() - before.items()}
    assert changed == {"tls/dispatcher-south.crt", "tls/dispatcher-south.key"}


def test_renewal_changes_one_pair_and_keeps_its_hosts(command, tmp_path):
    command(THREE)
    before = contents(tmp_path)
    command("--renew general --host standby.example")
    command("--renew general")
    assert {name for name, _ in contents(tmp_path).items() - before.items()} == {"tls/general.crt", "tls/general.key"}
    assert certificates.hosts_of(certificates.load(tmp_path / "tls/general.crt")) == ["10.0.0.1", "standby.example"]


def test_a_person_gets_a_folder_of_their_own(command, tmp_path):
    command(THREE)
    command("--add admin:alice")
    assert contents(tmp_path / "tls/admin-alice").keys() == {"ca.crt", "admin.crt", "admin.key"}
    assert shake_hands(tmp_path / "tls", "general", "admin-alice/admin", "10.0.0.1") == "admin:alice"


@pytest.mark.parametrize(
    ("daemons", "keys", "wanted"),
    [
        ("general", {"general"}, {"general.service"}),
        ("west", {"dispatcher-west", "pool"}, {"dispatcher@west.service", "spider@west.service", "locality.timer"}),
        ("east:2,west:2", {"pool"}, {"spider@east:2.service", "spider@west:2.service"}),
    ],
)
def test_a_machine_gets_only_its_own_keys(command, tmp_path, daemons, keys, wanted):
    command(THREE)
    packed = command(f"--pack {daemons}")
    assert packed.count(b"BEGIN PRIVATE KEY") == len(keys)
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        modes = {each.name: each.mode for each in tar if each.name.endswith(".key")}
        assert modes == {f"etc/orbweave/tls/{key}.key": 0o600 for key in keys}
        links = [each for each in tar if each.issym()]
        assert {each.name.partition(".wants/orbweave-")[2] for each in links} == wanted
        assert all(b"[Unit]" in tar.extractfile(each).read() for each in links)


def test_a_certificate_for_an_old_address_is_not_packed(command, tmp_path):
    command(THREE)
    file = tmp_path / "cluster.toml"
    file.write_text(file.read_text().replace("10.0.0.1:7401", "10.0.0.9:7401"))
    with pytest.raises(UserError, match="--renew dispatcher:east"):
        command("--pack east")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--contact nobody", "mail address"),
        ("--dispatcher east", "NAME=HOST"),
        ("--dispatcher a=10.0.0.1,a=10.0.0.2", "taken"),
        ("--dispatcher pages=10.0.0.1", "taken"),
        ("--dispatcher ../a=10.0.0.1", "letters"),
        ("--dispatcher a=10.0.0.300", "IPv4"),
        ("--dispatcher a=0.0.0.0", "other nodes reach"),
        ("--dispatcher a=10.0.0.1:7400", "share"),
        ("--dispatcher a=localhost,b=10.0.0.2", "cannot reach"),
        ("--renew pool", "there is no"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(command, tmp_path, words, cause):
    with pytest.raises(UserError, match=cause):
        command(f"--contact example.org/bot {words}")
    assert not contents(tmp_path)


def test_a_terminal_is_asked_until_the_answer_is_good(tmp_path):
    ours, theirs = pty.openpty()
    os.write(ours, b"me\nexample.org/bot\n\n")
    subprocess.run(
        [sys.executable, "-m", "dispatcher", "init", "--out", tmp_path], stdin=theirs, check=True, timeout=30
    )
    os.close(ours)
    os.close(theirs)
    loaded = config.load(tmp_path / "cluster.toml")
    assert (loaded.crawl.contact, loaded.dispatchers["main"].address) == ("https://example.org/bot", "127.0.0.1:7401")
