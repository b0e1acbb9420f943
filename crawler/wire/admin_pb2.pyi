import datetime

from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AddSeedsRequest(_message.Message):
    __slots__ = ("urls",)
    URLS_FIELD_NUMBER: _ClassVar[int]
    urls: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, urls: _Optional[_Iterable[str]] = ...) -> None: ...

class AddSeedsReply(_message.Message):
    __slots__ = ("accepted", "rejected")
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    REJECTED_FIELD_NUMBER: _ClassVar[int]
    accepted: int
    rejected: _containers.RepeatedCompositeFieldContainer[BadSeed]
    def __init__(self, accepted: _Optional[int] = ..., rejected: _Optional[_Iterable[_Union[BadSeed, _Mapping]]] = ...) -> None: ...

class BadSeed(_message.Message):
    __slots__ = ("url", "reason")
    URL_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    url: str
    reason: str
    def __init__(self, url: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class GetStatusRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Status(_message.Message):
    __slots__ = ("cluster", "epoch", "total", "dispatchers", "moving")
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    DISPATCHERS_FIELD_NUMBER: _ClassVar[int]
    MOVING_FIELD_NUMBER: _ClassVar[int]
    cluster: str
    epoch: int
    total: DispatcherStatus
    dispatchers: _containers.RepeatedCompositeFieldContainer[DispatcherStatus]
    moving: Move
    def __init__(self, cluster: _Optional[str] = ..., epoch: _Optional[int] = ..., total: _Optional[_Union[DispatcherStatus, _Mapping]] = ..., dispatchers: _Optional[_Iterable[_Union[DispatcherStatus, _Mapping]]] = ..., moving: _Optional[_Union[Move, _Mapping]] = ...) -> None: ...

class DispatcherStatus(_message.Message):
    __slots__ = ("name", "address", "state", "share", "ranges", "pools", "leases", "pages", "bytes", "pages_per_second", "queued", "failed", "outbox", "kept", "urls", "last_checkpoint")
    class UrlsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    RANGES_FIELD_NUMBER: _ClassVar[int]
    POOLS_FIELD_NUMBER: _ClassVar[int]
    LEASES_FIELD_NUMBER: _ClassVar[int]
    PAGES_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    PAGES_PER_SECOND_FIELD_NUMBER: _ClassVar[int]
    QUEUED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    OUTBOX_FIELD_NUMBER: _ClassVar[int]
    KEPT_FIELD_NUMBER: _ClassVar[int]
    URLS_FIELD_NUMBER: _ClassVar[int]
    LAST_CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    name: str
    address: str
    state: str
    share: float
    ranges: _containers.RepeatedScalarFieldContainer[str]
    pools: int
    leases: int
    pages: int
    bytes: int
    pages_per_second: float
    queued: int
    failed: int
    outbox: int
    kept: int
    urls: _containers.ScalarMap[str, int]
    last_checkpoint: _timestamp_pb2.Timestamp
    def __init__(self, name: _Optional[str] = ..., address: _Optional[str] = ..., state: _Optional[str] = ..., share: _Optional[float] = ..., ranges: _Optional[_Iterable[str]] = ..., pools: _Optional[int] = ..., leases: _Optional[int] = ..., pages: _Optional[int] = ..., bytes: _Optional[int] = ..., pages_per_second: _Optional[float] = ..., queued: _Optional[int] = ..., failed: _Optional[int] = ..., outbox: _Optional[int] = ..., kept: _Optional[int] = ..., urls: _Optional[_Mapping[str, int]] = ..., last_checkpoint: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class GetLocalityRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LocalityReport(_message.Message):
    __slots__ = ("total", "dispatchers", "unreachable")
    class DispatchersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Locality
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Locality, _Mapping]] = ...) -> None: ...
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    DISPATCHERS_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    total: Locality
    dispatchers: _containers.MessageMap[str, Locality]
    unreachable: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, total: _Optional[_Union[Locality, _Mapping]] = ..., dispatchers: _Optional[_Mapping[str, Locality]] = ..., unreachable: _Optional[_Iterable[str]] = ...) -> None: ...

class Locality(_message.Message):
    __slots__ = ("pages", "links", "same_domain", "in_range", "off_range", "forwarded", "forwarded_bytes", "out_of_scope", "ratio")
    PAGES_FIELD_NUMBER: _ClassVar[int]
    LINKS_FIELD_NUMBER: _ClassVar[int]
    SAME_DOMAIN_FIELD_NUMBER: _ClassVar[int]
    IN_RANGE_FIELD_NUMBER: _ClassVar[int]
    OFF_RANGE_FIELD_NUMBER: _ClassVar[int]
    FORWARDED_FIELD_NUMBER: _ClassVar[int]
    FORWARDED_BYTES_FIELD_NUMBER: _ClassVar[int]
    OUT_OF_SCOPE_FIELD_NUMBER: _ClassVar[int]
    RATIO_FIELD_NUMBER: _ClassVar[int]
    pages: int
    links: int
    same_domain: int
    in_range: int
    off_range: int
    forwarded: int
    forwarded_bytes: int
    out_of_scope: int
    ratio: float
    def __init__(self, pages: _Optional[int] = ..., links: _Optional[int] = ..., same_domain: _Optional[int] = ..., in_range: _Optional[int] = ..., off_range: _Optional[int] = ..., forwarded: _Optional[int] = ..., forwarded_bytes: _Optional[int] = ..., out_of_scope: _Optional[int] = ..., ratio: _Optional[float] = ...) -> None: ...

class UrlRequest(_message.Message):
    __slots__ = ("url",)
    URL_FIELD_NUMBER: _ClassVar[int]
    url: str
    def __init__(self, url: _Optional[str] = ...) -> None: ...

class Owner(_message.Message):
    __slots__ = ("domain", "point", "dispatcher", "address")
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    POINT_FIELD_NUMBER: _ClassVar[int]
    DISPATCHER_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    domain: str
    point: str
    dispatcher: str
    address: str
    def __init__(self, domain: _Optional[str] = ..., point: _Optional[str] = ..., dispatcher: _Optional[str] = ..., address: _Optional[str] = ...) -> None: ...

class UrlInfo(_message.Message):
    __slots__ = ("url", "dispatcher", "standing", "detail", "kind", "seed", "depth", "found_on", "http_status", "fetched_at", "next_visit", "warc_file", "page_type", "visits", "changes", "changes_per_day")
    URL_FIELD_NUMBER: _ClassVar[int]
    DISPATCHER_FIELD_NUMBER: _ClassVar[int]
    STANDING_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    FOUND_ON_FIELD_NUMBER: _ClassVar[int]
    HTTP_STATUS_FIELD_NUMBER: _ClassVar[int]
    FETCHED_AT_FIELD_NUMBER: _ClassVar[int]
    NEXT_VISIT_FIELD_NUMBER: _ClassVar[int]
    WARC_FILE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TYPE_FIELD_NUMBER: _ClassVar[int]
    VISITS_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    CHANGES_PER_DAY_FIELD_NUMBER: _ClassVar[int]
    url: str
    dispatcher: str
    standing: str
    detail: str
    kind: str
    seed: bool
    depth: int
    found_on: str
    http_status: int
    fetched_at: _timestamp_pb2.Timestamp
    next_visit: _timestamp_pb2.Timestamp
    warc_file: str
    page_type: str
    visits: int
    changes: int
    changes_per_day: float
    def __init__(self, url: _Optional[str] = ..., dispatcher: _Optional[str] = ..., standing: _Optional[str] = ..., detail: _Optional[str] = ..., kind: _Optional[str] = ..., seed: _Optional[bool] = ..., depth: _Optional[int] = ..., found_on: _Optional[str] = ..., http_status: _Optional[int] = ..., fetched_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., next_visit: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., warc_file: _Optional[str] = ..., page_type: _Optional[str] = ..., visits: _Optional[int] = ..., changes: _Optional[int] = ..., changes_per_day: _Optional[float] = ...) -> None: ...

class RefetchLostRequest(_message.Message):
    __slots__ = ("prefix", "dry_run")
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    prefix: str
    dry_run: bool
    def __init__(self, prefix: _Optional[str] = ..., dry_run: _Optional[bool] = ...) -> None: ...

class RefetchLostReply(_message.Message):
    __slots__ = ("urls", "unreachable")
    URLS_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    urls: int
    unreachable: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, urls: _Optional[int] = ..., unreachable: _Optional[_Iterable[str]] = ...) -> None: ...

class HostRequest(_message.Message):
    __slots__ = ("host",)
    HOST_FIELD_NUMBER: _ClassVar[int]
    host: str
    def __init__(self, host: _Optional[str] = ...) -> None: ...

class HostInfo(_message.Message):
    __slots__ = ("host", "dispatcher", "address", "state", "ready_at", "delay", "queued", "failed", "urls", "origins", "traps", "rules")
    class UrlsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    HOST_FIELD_NUMBER: _ClassVar[int]
    DISPATCHER_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    READY_AT_FIELD_NUMBER: _ClassVar[int]
    DELAY_FIELD_NUMBER: _ClassVar[int]
    QUEUED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    URLS_FIELD_NUMBER: _ClassVar[int]
    ORIGINS_FIELD_NUMBER: _ClassVar[int]
    TRAPS_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    host: str
    dispatcher: str
    address: str
    state: str
    ready_at: _timestamp_pb2.Timestamp
    delay: _duration_pb2.Duration
    queued: int
    failed: int
    urls: _containers.ScalarMap[str, int]
    origins: _containers.RepeatedCompositeFieldContainer[OriginInfo]
    traps: _containers.RepeatedCompositeFieldContainer[Trap]
    rules: Rules
    def __init__(self, host: _Optional[str] = ..., dispatcher: _Optional[str] = ..., address: _Optional[str] = ..., state: _Optional[str] = ..., ready_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., delay: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., queued: _Optional[int] = ..., failed: _Optional[int] = ..., urls: _Optional[_Mapping[str, int]] = ..., origins: _Optional[_Iterable[_Union[OriginInfo, _Mapping]]] = ..., traps: _Optional[_Iterable[_Union[Trap, _Mapping]]] = ..., rules: _Optional[_Union[Rules, _Mapping]] = ...) -> None: ...

class OriginInfo(_message.Message):
    __slots__ = ("origin", "robots_fetched_at", "crawl_delay", "failure")
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    ROBOTS_FETCHED_AT_FIELD_NUMBER: _ClassVar[int]
    CRAWL_DELAY_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    origin: str
    robots_fetched_at: _timestamp_pb2.Timestamp
    crawl_delay: _duration_pb2.Duration
    failure: str
    def __init__(self, origin: _Optional[str] = ..., robots_fetched_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., crawl_delay: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., failure: _Optional[str] = ...) -> None: ...

class Trap(_message.Message):
    __slots__ = ("pattern", "verdict", "pages", "repeats")
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    PAGES_FIELD_NUMBER: _ClassVar[int]
    REPEATS_FIELD_NUMBER: _ClassVar[int]
    pattern: str
    verdict: str
    pages: int
    repeats: int
    def __init__(self, pattern: _Optional[str] = ..., verdict: _Optional[str] = ..., pages: _Optional[int] = ..., repeats: _Optional[int] = ...) -> None: ...

class ListHostsRequest(_message.Message):
    __slots__ = ("order_by", "page_size", "page_token")
    ORDER_BY_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    order_by: str
    page_size: int
    page_token: str
    def __init__(self, order_by: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListHostsReply(_message.Message):
    __slots__ = ("hosts", "next_page_token", "unreachable")
    HOSTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    hosts: _containers.RepeatedCompositeFieldContainer[HostCount]
    next_page_token: str
    unreachable: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, hosts: _Optional[_Iterable[_Union[HostCount, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., unreachable: _Optional[_Iterable[str]] = ...) -> None: ...

class HostCount(_message.Message):
    __slots__ = ("host", "dispatcher", "urls")
    HOST_FIELD_NUMBER: _ClassVar[int]
    DISPATCHER_FIELD_NUMBER: _ClassVar[int]
    URLS_FIELD_NUMBER: _ClassVar[int]
    host: str
    dispatcher: str
    urls: int
    def __init__(self, host: _Optional[str] = ..., dispatcher: _Optional[str] = ..., urls: _Optional[int] = ...) -> None: ...

class DomainRequest(_message.Message):
    __slots__ = ("domain", "reason")
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    domain: str
    reason: str
    def __init__(self, domain: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class SetDomainRequest(_message.Message):
    __slots__ = ("domain", "delay", "reset_delay", "ignore_traps", "reason")
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    DELAY_FIELD_NUMBER: _ClassVar[int]
    RESET_DELAY_FIELD_NUMBER: _ClassVar[int]
    IGNORE_TRAPS_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    domain: str
    delay: _duration_pb2.Duration
    reset_delay: bool
    ignore_traps: bool
    reason: str
    def __init__(self, domain: _Optional[str] = ..., delay: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., reset_delay: _Optional[bool] = ..., ignore_traps: _Optional[bool] = ..., reason: _Optional[str] = ...) -> None: ...

class Rules(_message.Message):
    __slots__ = ("domain", "paused", "blocked", "delay", "ignore_traps", "changed_by", "changed_at", "reason", "unreachable", "note")
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    BLOCKED_FIELD_NUMBER: _ClassVar[int]
    DELAY_FIELD_NUMBER: _ClassVar[int]
    IGNORE_TRAPS_FIELD_NUMBER: _ClassVar[int]
    CHANGED_BY_FIELD_NUMBER: _ClassVar[int]
    CHANGED_AT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    domain: str
    paused: bool
    blocked: bool
    delay: _duration_pb2.Duration
    ignore_traps: bool
    changed_by: str
    changed_at: _timestamp_pb2.Timestamp
    reason: str
    unreachable: _containers.RepeatedScalarFieldContainer[str]
    note: str
    def __init__(self, domain: _Optional[str] = ..., paused: _Optional[bool] = ..., blocked: _Optional[bool] = ..., delay: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., ignore_traps: _Optional[bool] = ..., changed_by: _Optional[str] = ..., changed_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., reason: _Optional[str] = ..., unreachable: _Optional[_Iterable[str]] = ..., note: _Optional[str] = ...) -> None: ...

class ListRulesRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListRulesReply(_message.Message):
    __slots__ = ("rules", "next_page_token")
    RULES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    rules: _containers.RepeatedCompositeFieldContainer[Rules]
    next_page_token: str
    def __init__(self, rules: _Optional[_Iterable[_Union[Rules, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class MoveRangeRequest(_message.Message):
    __slots__ = ("first", "last", "to")
    FIRST_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    first: str
    last: str
    to: str
    def __init__(self, first: _Optional[str] = ..., last: _Optional[str] = ..., to: _Optional[str] = ...) -> None: ...

class PlaceDomainRequest(_message.Message):
    __slots__ = ("domain", "to", "beside")
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    BESIDE_FIELD_NUMBER: _ClassVar[int]
    domain: str
    to: str
    beside: str
    def __init__(self, domain: _Optional[str] = ..., to: _Optional[str] = ..., beside: _Optional[str] = ...) -> None: ...

class RebalanceRequest(_message.Message):
    __slots__ = ("dry_run", "dispatchers")
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    DISPATCHERS_FIELD_NUMBER: _ClassVar[int]
    dry_run: bool
    dispatchers: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, dry_run: _Optional[bool] = ..., dispatchers: _Optional[_Iterable[str]] = ...) -> None: ...

class DrainRequest(_message.Message):
    __slots__ = ("dispatcher", "to")
    DISPATCHER_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    dispatcher: str
    to: str
    def __init__(self, dispatcher: _Optional[str] = ..., to: _Optional[str] = ...) -> None: ...

class TakeOverRequest(_message.Message):
    __slots__ = ("dispatcher", "to")
    DISPATCHER_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    dispatcher: str
    to: str
    def __init__(self, dispatcher: _Optional[str] = ..., to: _Optional[str] = ...) -> None: ...

class RemoveDispatcherRequest(_message.Message):
    __slots__ = ("dispatcher",)
    DISPATCHER_FIELD_NUMBER: _ClassVar[int]
    dispatcher: str
    def __init__(self, dispatcher: _Optional[str] = ...) -> None: ...

class Move(_message.Message):
    __slots__ = ("first", "last", "source", "to")
    FIRST_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    first: str
    last: str
    source: str
    to: str
    def __init__(self, first: _Optional[str] = ..., last: _Optional[str] = ..., source: _Optional[str] = ..., to: _Optional[str] = ...) -> None: ...

class Moves(_message.Message):
    __slots__ = ("moves", "epoch")
    MOVES_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    moves: _containers.RepeatedCompositeFieldContainer[Move]
    epoch: int
    def __init__(self, moves: _Optional[_Iterable[_Union[Move, _Mapping]]] = ..., epoch: _Optional[int] = ...) -> None: ...
