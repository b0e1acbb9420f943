"""What is generated or shipped agrees with its source."""

import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from crawler.base.settings import VERSION

ROOT = Path(__file__).parents[2]


def test_the_committed_stubs_are_those_of_the_proto_files(tmp_path):
    (tmp_path / "crawler/wire").mkdir(parents=True)
    make = ["make", "proto", f"STUBS={tmp_path}", f"BIN={Path(sys.executable).parent}"]
    subprocess.run(make, cwd=ROOT, check=True, capture_output=True)
    made = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.*")]
    assert len(made) == 7
    assert [name for name in made if (tmp_path / name).read_bytes() != (ROOT / name).read_bytes()] == []


def test_the_version_is_the_same_everywhere():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == VERSION
    assert f"## {VERSION}" in (ROOT / "CHANGELOG.md").read_text()


def test_a_wheel_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(site := tmp_path / "site")
    assert (site / "crawler/wire/admin.binpb").exists()

    def run(*words):
        env = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *words], cwd=tmp_path, env=env, text=True)

    assert str(site) in run("-c", "import dispatcher; print(dispatcher.__file__)")
    assert "the locality ratio" in run("-m", "dispatcher", "demo")
    run("-m", "dispatcher", "init", "--contact", "https://example.org/")
    assert (tmp_path / "cluster/systemd/orbweave.target").exists()
