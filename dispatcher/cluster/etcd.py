"""The few etcd calls that we need, through its JSON gateway. A cluster's keys lie under /orbweave/CLUSTER/."""

import base64
import ssl
from collections import deque
from dataclasses import dataclass
from typing import Any

import httpx

from crawler.base.errors import Code, Refusal, UserError
from crawler.base.process import clock
from crawler.base.settings import EtcdSettings
from crawler.wire import peer_pb2 as pb
from dispatcher.exchange.agreement import Agreement

TTL_S = 8
RENEW_S = 1.5
Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Entry:
    value: bytes
    revision: int
    lease: str


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


class Etcd:
    def __init__(self, settings: EtcdSettings, cluster: str) -> None:
        try:
            context = ssl.create_default_context(cafile=settings.ca_file or None)
            if settings.cert_file:
                context.load_cert_chain(settings.cert_file, settings.key_file or None)
        except OSError as error:
            raise UserError(f"cannot load the certificates of [etcd]: {error}") from None
        self._client = httpx.AsyncClient(verify=context, trust_env=False, timeout=2)
        self._endpoints, self._prefix = deque(settings.endpoints), f"/orbweave/{cluster}/"
        self.lease = ""

    async def _post(self, path: str, body: Json) -> Json:
        failure = "no endpoint is configured"
        for _ in range(len(self._endpoints)):
            try:
                response = await self._client.post(f"{self._endpoints[0].rstrip('/')}/v3/{path}", json=body)
                answer: Json = response.raise_for_status().json()
                if "error" not in answer:
                    return answer
                failure = str(answer["error"])
            except (httpx.HTTPError, ValueError, OSError) as error:
                failure = f"{type(error).__name__}: {error}"
            self._endpoints.rotate(-1)
        raise Refusal(Code.UNAVAILABLE, f"etcd does not answer: {failure}")

    def _key(self, name: str) -> str:
        return _text((self._prefix + name).encode())

    async def renew(self) -> float:
        """Keep our lease alive, or take a new one. Returns a time until which it surely lasts."""
        asked_at = clock()
        alive = self.lease and (await self._post("lease/keepalive", {"ID": self.lease}))["result"].get("TTL")
        if not alive or int(alive) <= 0:
            self.lease = (await self._post("lease/grant", {"TTL": TTL_S}))["ID"]
        return asked_at + TTL_S

    async def read(self, prefix: str) -> dict[str, Entry]:
        found = await self._post("kv/range", {"key": self._key(prefix), "range_end": self._key(prefix + "~")})
        return {
            base64.b64decode(kv["key"]).decode().removeprefix(self._prefix + prefix): Entry(
                base64.b64decode(kv.get("value", "")), int(kv["mod_revision"]), kv.get("lease", "")
            )
            for kv in found.get("kvs", ())
        }

    async def write(self, values: dict[str, bytes], revisions: dict[str, int], *, leased: bool = False) -> bool:
        """Write only if each key of `revisions` was last changed at that revision; 0 means that it is absent."""
        lease = {"lease": self.lease} if leased else {}
        compare = [{"key": self._key(key), "target": "MOD", "mod_revision": at} for key, at in revisions.items()]
        puts = [
            {"request_put": {"key": self._key(key), "value": _text(value), **lease}} for key, value in values.items()
        ]
        return bool((await self._post("kv/txn", {"compare": compare, "success": puts})).get("succeeded"))

    async def claim(self, name: str, holder: bytes, agreement: Agreement) -> tuple[bool, dict[str, Entry]]:
        """Hold live/NAME under our lease if it is free or was ours, then adopt the map. Returns the live keys too."""
        live = await self.read("live/")
        entry = live.get(name)
        if entry is None or (entry.value == holder and entry.lease != self.lease):
            await self.write({f"live/{name}": holder}, {f"live/{name}": entry.revision if entry else 0}, leased=True)
            live = await self.read("live/")
        if "map" in live:
            stamp = pb.Stamp.FromString(live["map"].value)
            if stamp.suffix_digest != agreement.suffixes.digest:
                stamp.suffixes = (await self.read("suffixes"))[""].value
            agreement.hear(stamp)
        return name in live and live[name].lease == self.lease, live
