"""The shelf on S3. It gives up quickly: callers know best when to try again."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from urllib3.exceptions import HTTPError

from crawler.base.settings import S3Settings
from crawler.pages.shelf import Shelf, ShelfError

CONNECT_TIMEOUT_S, READ_TIMEOUT_S, ATTEMPTS = 3, 10, 2
# No threads of its own: Python would wait for them at exit.
_TRANSFER = TransferConfig(multipart_threshold=2**25, multipart_chunksize=2**25, use_threads=False)


class Bucket(Shelf):
    def __init__(self, location: str, settings: S3Settings) -> None:
        self.location, self._settings = location.rstrip("/"), settings
        self._bucket, _, prefix = location.removeprefix("s3://").partition("/")
        self._prefix = "".join(f"{part}/" for part in prefix.split("/") if part)
        self._lock = threading.Lock()
        self._made: Any = None
        if not self._bucket:
            raise ShelfError(f"{location}: expected s3://bucket/prefix")

    @property
    def _client(self) -> Any:
        with self._lock:
            if self._made is None:
                session = boto3.Session(region_name=self._settings.region or None)
                # A client made without credentials would never look for them again.
                if session.get_credentials() is None:
                    raise NoCredentialsError
                config = Config(
                    connect_timeout=CONNECT_TIMEOUT_S,
                    read_timeout=READ_TIMEOUT_S,
                    retries={"mode": "standard", "total_max_attempts": ATTEMPTS},
                    max_pool_connections=16,
                )
                self._made = session.client("s3", endpoint_url=self._settings.endpoint or None, config=config)
            return self._made

    @contextlib.contextmanager
    def _explained(self, name: str) -> Iterator[None]:
        try:
            yield
        except NoCredentialsError:
            raise ShelfError(
                f"{self.location}: no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
            ) from None
        except (BotoCoreError, ClientError, Boto3Error, HTTPError, OSError, ValueError) as error:
            raise ShelfError(f"{self.location}/{name}: {' '.join(str(error).split())}") from None

    def _object(self, name: str, **more: str) -> Any:
        try:
            return self._client.get_object(Bucket=self._bucket, Key=self._prefix + name, **more)
        except self._client.exceptions.NoSuchKey:
            return None

    def put(self, name: str, data: bytes) -> None:
        with self._explained(name):
            self._client.put_object(Bucket=self._bucket, Key=self._prefix + name, Body=data)

    def put_file(self, name: str, path: Path) -> None:
        with self._explained(name):
            self._client.upload_file(os.fspath(path), self._bucket, self._prefix + name, Config=_TRANSFER)

    def get(self, name: str) -> bytes | None:
        with self._explained(name):
            return bytes(found["Body"].read()) if (found := self._object(name)) else None

    def read(self, name: str, offset: int, size: int) -> tuple[bytes, int] | None:
        with self._explained(name):
            try:
                found = self._object(name, Range=f"bytes={offset}-{offset + size - 1}")
            except ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] != 416:
                    raise
                return b"", self._client.head_object(Bucket=self._bucket, Key=self._prefix + name)["ContentLength"]
            if not found:
                return None
            data = found["Body"].read()
            return data, int(found["ContentRange"].rpartition("/")[2]) if "ContentRange" in found else len(data)

    def names(self, prefix: str = "") -> Iterator[str]:
        with self._explained(prefix):
            pages = self._client.get_paginator("list_objects_v2")
            listed = pages.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix)
            keys = [item["Key"] for page in listed for item in page.get("Contents", ())]
        return iter(sorted(key.removeprefix(self._prefix) for key in keys if not key.endswith("/")))

    def delete(self, name: str) -> None:
        with self._explained(name):
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)
