"""The units satisfy systemd's own checkers, and ask for the files that `orbweave init` makes."""

import re
import shutil
import subprocess

import pytest

from dispatcher.cli import certificates
from dispatcher.cli.init import UNITS

SERVICES = sorted(UNITS.glob("*.service"))
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")


def analyze(*words):
    return subprocess.run(["systemd-analyze", *words], capture_output=True, text=True)


@needs_systemd
def test_units_verify_without_a_warning():
    result = analyze("verify", *SERVICES, UNITS / "orbweave.target", UNITS / "orbweave-locality.timer")
    assert (result.returncode, [line for line in result.stderr.splitlines() if "orbweave" in line]) == (0, [])


@needs_systemd
@pytest.mark.parametrize("unit", SERVICES, ids=lambda unit: unit.stem)
def test_exposure_is_at_most_two(unit):
    result = analyze("security", "--offline=true", "--threshold=20", unit)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(("unit", "role"), [("general", "general"), ("dispatcher@", "dispatcher"), ("spider@", "pool")])
def test_a_daemon_is_handed_its_own_key_alone(unit, role):
    handed = re.findall(
        r"(?m)^LoadCredential=(.+):/etc/orbweave/tls/\1$", (UNITS / f"orbweave-{unit}.service").read_text()
    )
    stem = certificates.stem(role, "%i")
    assert handed == ["ca.crt", f"{stem}.crt", f"{stem}.key"]
