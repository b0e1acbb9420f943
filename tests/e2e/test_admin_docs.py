"""Every command in the two pages, as it stands there, with the real grpcurl and mutual TLS."""

import json
import re
import subprocess
import sys
from pathlib import Path

from crawler.wire import admin_pb2
from tests.cluster import Cluster, Maze, require

DOCS = Path(__file__).parents[2] / "docs"


def test_every_command_in_the_docs(tmp_path):
    require("grpcurl")
    text = (DOCS / "admin.md").read_text() + (DOCS / "cluster.md").read_text()
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    settings = {"checkpoints": str(tmp_path / "checkpoints"), "checkpoint_every": 1}
    with Maze(2) as web, Cluster(tmp_path / "cluster", standbys=["north"], tls=True, **settings) as cluster:
        web.growing = False
        cluster.start_all().config("cluster")
        (tmp_path / "more.csv").write_text(web.url(1))
        ours = {"10.0.0.1:7400": cluster.addresses["general"]}
        for site, name in enumerate(["example.org", "example.net"]):
            ours |= {f"https://{name}/": web.url(site), name: web.domain(site)}
        prelude, printed, answers = f'orbweave() {{ "{sys.executable}" -P -m dispatcher "$@"; }}\n', "", {}
        for line in lines:
            for theirs, real in ours.items():
                line = line.replace(theirs, real)
            assert "example" not in line and "10.0.0" not in line
            if line.startswith(("tls=", "admin()")):
                prelude += line + "\n"
            elif line.startswith("systemctl stop"):
                cluster.stop(name := line.partition("@")[2], f"{name}:1")
            else:
                if line.startswith("admin GetUrl"):
                    cluster.call("Unblock", domain=web.domain(0))
                    cluster.wait_for(lambda one: not (one.queued or one.outbox), "east", "west")
                done = subprocess.run(["sh", "-c", prelude + line], cwd=tmp_path, capture_output=True, text=True)
                assert (done.returncode, done.stderr) == (0, ""), line
                printed += done.stdout
                if line.startswith("admin "):
                    answers.setdefault(line.split()[1], []).append(json.loads(done.stdout))
        assert cluster.status().keys() == {"east", "north"}
        assert cluster.status()["north"].share == 1
    assert answers.keys() == set(admin_pb2.DESCRIPTOR.services_by_name["Admin"].methods_by_name)
    for words in ("2 seeds added", "// Stops all requests to a domain", "// Returns to the configured", '"SERVING"'):
        assert words in printed
    assert answers["GetUrl"][0]["httpStatus"] == 200
    assert answers["Block"][0]["changedBy"] == "admin:alice"
    assert {rule.get("delay") for rule in answers["ListRules"][0]["rules"]} == {None, "5s"}
    assert answers["Forget"][0]["standing"] == "forgotten"
    assert answers["Rebalance"][0].get("moves") == answers["Rebalance"][1].get("moves")
