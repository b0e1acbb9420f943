"""The one bridge between grpcio's threads and trio. Handlers and callers run in trio and see only `Refusal`."""

import contextlib
import ipaddress
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import grpc
import trio
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from crawler.base.errors import Code, Refusal, UserError
from crawler.wire.identity import Identity

M = TypeVar("M", bound=Message)
_OPTIONS = [
    ("grpc.so_reuseport", 0),
    ("grpc.enable_http_proxy", 0),
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 5_000),
    ("grpc.http2.ping_timeout_ms", 5_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.http2.bdp_probe", 0),  # a ping after every message; a fixed window holds the largest instead
    ("grpc.http2.lookahead_bytes", 4 << 20),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.min_reconnect_backoff_ms", 3_000),  # grpc also takes this as the time-out for connecting
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.use_local_subchannel_pool", 1),
]
_ON_BEHALF, _USER = "orbweave-on-behalf-bin", "orbweave-user-bin"
_ANSWERED = "orbweave-answered"  # marks a refusal as a node's own words, not grpc's
_NODES = ("dispatcher", "general")


@dataclass(frozen=True, slots=True)
class Caller:
    name: str  # for the log: the certificate's name, or else the peer's address and the user that it claims
    relayed: bool  # another node passed the call on, and this one is to answer it itself
    waits: Callable[[], bool] = lambda: True  # false once it has hung up or died


Handler = Callable[[Any, Caller], Awaitable[Message]]


@dataclass(frozen=True, slots=True)
class Service:
    descriptor: ServiceDescriptor
    handlers: Mapping[str, Handler]
    roles: Collection[str]  # who may call, besides dispatchers


def _check_plain(address: str) -> None:
    host = address.rpartition(":")[0].strip("[]")
    with contextlib.suppress(ValueError):
        if address.startswith("unix:") or host == "localhost" or ipaddress.ip_address(host).is_loopback:
            return
    hint = "`orbweave init` makes the certificates"
    raise Refusal(Code.FAILED_PRECONDITION, f"{address} is not on loopback, so it needs [tls]; {hint}")


def _refusal(address: str, error: grpc.RpcError) -> Refusal:
    code, text = Code.__members__.get(error.code().name, Code.UNAVAILABLE), error.details() or error.code().name
    if any(datum.key == _ANSWERED for datum in error.trailing_metadata() or ()):
        return Refusal(code, text)
    cause = re.sub(r".*last error: \w+: \S+: (Failed to connect to remote host: )?(connect: )?", "", text)
    return Refusal(code, f"no answer from {address}: {cause}")


class Channels:
    """Calls to other nodes, over one kept channel an address."""

    def __init__(self, identity: Identity | None, user: str = "") -> None:
        """`user` is logged with our changes where there is no certificate to name us."""
        self._identity, self._user = identity, user
        self._channels: dict[str, grpc.Channel] = {}
        self._threads = trio.CapacityLimiter(math.inf)  # callers bound themselves; getaddrinfo keeps trio's own

    def open(self, address: str) -> grpc.Channel:
        if address not in self._channels:
            if who := self._identity:
                credentials = grpc.ssl_channel_credentials(who.authority, who.key, who.certificate)
                self._channels[address] = grpc.secure_channel(address, credentials, _OPTIONS)
            else:
                _check_plain(address)
                self._channels[address] = grpc.insecure_channel(address, _OPTIONS)
        return self._channels[address]

    async def call(
        self,
        address: str,
        method: str,
        request: Message,
        reply: type[M],
        timeout_s: float = 10,
        *,
        on_behalf: str = "",
        wait: bool = False,
    ) -> M:
        """Call a method such as "Peer/Deliver". With `wait`, an absent server may start until the time-out."""
        stub: Any = self.open(address).unary_unary(f"/orbweave.v1.{method}")
        data, names = request.SerializeToString(), ((_ON_BEHALF, on_behalf), (_USER, self._user))
        metadata = [(key, name.encode(errors="replace")) for key, name in names if name]
        try:
            answer = await trio.to_thread.run_sync(
                lambda: stub(data, timeout_s, metadata, wait_for_ready=wait),
                abandon_on_cancel=True,
                limiter=self._threads,
            )
        except grpc.RpcError as error:
            raise _refusal(address, error) from None
        return reply.FromString(answer)

    def close(self) -> None:
        for channel in self._channels.values():
            channel.close()


def _caller(context: grpc.ServicerContext, roles: Collection[str], secure: bool) -> Caller:
    trusted = True
    if secure:
        about: Any = context.auth_context()
        name = b"".join(about.get("x509_common_name", ())).decode(errors="replace")
        trusted = name.partition(":")[0] in _NODES
        if not trusted and name.partition(":")[0] not in roles:
            raise Refusal(Code.PERMISSION_DENIED, f"the certificate {name!r} may not call this service")
    else:
        name = re.sub("^ipv[46]:|:$", "", context.peer())
    for key, value in context.invocation_metadata():
        if key == _ON_BEHALF and trusted and isinstance(value, bytes):
            return Caller(value.decode(errors="replace"), relayed=True, waits=context.is_active)
        if key == _USER and not secure and isinstance(value, bytes):
            name = f"{value[:100].decode(errors='replace')} at {name}"
    return Caller(name, relayed=False, waits=context.is_active)


@contextlib.asynccontextmanager
async def serve(
    address: str,
    identity: Identity | None,
    services: Iterable[Service],
    extend: Callable[[grpc.Server], None] | None = None,
) -> AsyncIterator[None]:
    """Serve while the block runs. A handler that fails other than by refusing stops the block: its state is suspect."""
    token = trio.lowlevel.current_trio_token()

    async def start(handler: Handler, request: Message, caller: Caller) -> Message | Refusal:
        result: Message | Refusal = Refusal(Code.UNAVAILABLE, "shutting down")
        done = trio.Event()

        async def run() -> None:
            nonlocal result
            try:
                result = await handler(request, caller)
            except Refusal as refusal:
                result = refusal
            finally:
                done.set()

        if not nursery.cancel_scope.cancel_called:
            nursery.start_soon(run)
            await done.wait()
        return result

    def bridged(service: Service, name: str) -> "grpc.RpcMethodHandler[Any, Any]":
        def call(request: Message, context: grpc.ServicerContext) -> bytes:
            try:
                caller = _caller(context, service.roles, identity is not None)
                result = trio.from_thread.run(start, service.handlers[name], request, caller, trio_token=token)
            except Refusal as refusal:
                result = refusal
            except (trio.RunFinishedError, trio.Cancelled, RuntimeError):
                result = Refusal(Code.UNAVAILABLE, "shutting down")
            if isinstance(result, Refusal):
                context.set_trailing_metadata(((_ANSWERED, "1"),))
                context.abort(grpc.StatusCode[result.code.name], str(result)[:2000])
            return result.SerializeToString()

        kind = GetMessageClass(service.descriptor.methods_by_name[name].input_type)
        return grpc.unary_unary_rpc_method_handler(call, kind.FromString)

    server = grpc.server(ThreadPoolExecutor(512), options=_OPTIONS, maximum_concurrent_rpcs=512)
    for service in services:
        methods = {name: bridged(service, name) for name in service.handlers}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.descriptor.full_name, methods)])
    if extend:
        extend(server)
    try:
        if identity:
            pair = (identity.key, identity.certificate)
            server.add_secure_port(address, grpc.ssl_server_credentials([pair], identity.authority, True))
        else:
            _check_plain(address)
            server.add_insecure_port(address)
    except RuntimeError:
        raise UserError(f"cannot listen on {address}: it is in use, or not an address of this machine") from None
    try:
        async with trio.open_nursery() as nursery:
            server.start()
            yield
            nursery.cancel_scope.cancel()
    finally:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(server.stop(0.2).wait, 2)
