"""A real S3 server (seaweedfs) on free loopback ports."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

KEY, SECRET = "orbweave-test", "orbweave-test-secret"


@dataclass
class S3Server:
    endpoint: str
    bucket: str
    env: dict  # what a client needs in its environment
    process: subprocess.Popen  # SIGSTOP makes an outage


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _make_bucket(server, log):
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    config = Config(connect_timeout=1, read_timeout=30, retries={"total_max_attempts": 1})
    client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
        "s3", endpoint_url=server.endpoint, config=config
    )
    deadline = time.monotonic() + 90
    while True:
        try:
            with contextlib.suppress(ClientError):
                client.create_bucket(Bucket=server.bucket)
            for _ in range(2):  # seaweedfs 4.18 takes one write, then holds the next until it is 15 s old
                client.put_object(Bucket=server.bucket, Key="ready", Body=b"volumes can be written")
            client.delete_object(Bucket=server.bucket, Key="ready")
            return
        except (BotoCoreError, ClientError) as error:
            if server.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"seaweedfs did not start:\n{log.read_text()[-2000:]}") from error
            time.sleep(0.1)


@contextlib.contextmanager
def s3_server(bucket="orbweave"):
    """Yields an S3Server with an empty bucket. Without `weed` on PATH the test is skipped, or fails in CI."""
    if not (weed := shutil.which("weed")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("seaweedfs (weed) is not on PATH")
    with tempfile.TemporaryDirectory(prefix="s3-") as folder:
        identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = dict(zip(names, _free_ports(len(names)), strict=True))
        command = [
            weed, "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.config=s3.json",
            "-master.volumeSizeLimitMB=256", "-volume.max=100", "-volume.minFreeSpace=0",
            "-master.telemetry=false", "-s3.port.iceberg=0", f"-s3.localSocket={folder}/s3.sock",
            f"-filer.localSocket={folder}/filer.sock",
            *(f"-{name}={port}" for name, port in ports.items()),
        ]  # fmt: skip
        endpoint, log = f"http://127.0.0.1:{ports['s3.port']}", Path(folder, "log")
        env = {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        with log.open("wb") as output:
            process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        try:
            server = S3Server(endpoint, bucket, env, process)
            _make_bucket(server, log)
            yield server
        finally:
            process.kill()
            process.wait()
            for name, port in ports.items():  # sockets whose place cannot be set
                Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)
