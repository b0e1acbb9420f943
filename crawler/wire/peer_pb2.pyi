from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Stamp(_message.Message):
    __slots__ = ("cluster", "sender", "epoch", "map", "suffix_digest", "suffixes")
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    SENDER_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    MAP_FIELD_NUMBER: _ClassVar[int]
    SUFFIX_DIGEST_FIELD_NUMBER: _ClassVar[int]
    SUFFIXES_FIELD_NUMBER: _ClassVar[int]
    cluster: str
    sender: str
    epoch: int
    map: RangeMap
    suffix_digest: bytes
    suffixes: bytes
    def __init__(self, cluster: _Optional[str] = ..., sender: _Optional[str] = ..., epoch: _Optional[int] = ..., map: _Optional[_Union[RangeMap, _Mapping]] = ..., suffix_digest: _Optional[bytes] = ..., suffixes: _Optional[bytes] = ...) -> None: ...

class RangeMap(_message.Message):
    __slots__ = ("epoch", "provisional", "ranges", "members", "transfer")
    class MembersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Member
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Member, _Mapping]] = ...) -> None: ...
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    PROVISIONAL_FIELD_NUMBER: _ClassVar[int]
    RANGES_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    TRANSFER_FIELD_NUMBER: _ClassVar[int]
    epoch: int
    provisional: bool
    ranges: _containers.RepeatedCompositeFieldContainer[Range]
    members: _containers.MessageMap[str, Member]
    transfer: Transfer
    def __init__(self, epoch: _Optional[int] = ..., provisional: _Optional[bool] = ..., ranges: _Optional[_Iterable[_Union[Range, _Mapping]]] = ..., members: _Optional[_Mapping[str, Member]] = ..., transfer: _Optional[_Union[Transfer, _Mapping]] = ...) -> None: ...

class Range(_message.Message):
    __slots__ = ("first", "owner")
    FIRST_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    first: bytes
    owner: str
    def __init__(self, first: _Optional[bytes] = ..., owner: _Optional[str] = ...) -> None: ...

class Member(_message.Message):
    __slots__ = ("address", "lost_epoch")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    LOST_EPOCH_FIELD_NUMBER: _ClassVar[int]
    address: str
    lost_epoch: int
    def __init__(self, address: _Optional[str] = ..., lost_epoch: _Optional[int] = ...) -> None: ...

class Transfer(_message.Message):
    __slots__ = ("id", "source", "target", "first", "last", "takeover")
    ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    TAKEOVER_FIELD_NUMBER: _ClassVar[int]
    id: int
    source: str
    target: str
    first: bytes
    last: bytes
    takeover: bool
    def __init__(self, id: _Optional[int] = ..., source: _Optional[str] = ..., target: _Optional[str] = ..., first: _Optional[bytes] = ..., last: _Optional[bytes] = ..., takeover: _Optional[bool] = ...) -> None: ...

class Link(_message.Message):
    __slots__ = ("url", "via", "depth", "kind", "hops", "redirects", "flags")
    URL_FIELD_NUMBER: _ClassVar[int]
    VIA_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    HOPS_FIELD_NUMBER: _ClassVar[int]
    REDIRECTS_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    url: str
    via: str
    depth: int
    kind: int
    hops: int
    redirects: int
    flags: int
    def __init__(self, url: _Optional[str] = ..., via: _Optional[str] = ..., depth: _Optional[int] = ..., kind: _Optional[int] = ..., hops: _Optional[int] = ..., redirects: _Optional[int] = ..., flags: _Optional[int] = ...) -> None: ...

class LinkBatch(_message.Message):
    __slots__ = ("links",)
    LINKS_FIELD_NUMBER: _ClassVar[int]
    links: _containers.RepeatedCompositeFieldContainer[Link]
    def __init__(self, links: _Optional[_Iterable[_Union[Link, _Mapping]]] = ...) -> None: ...

class Fact(_message.Message):
    __slots__ = ("incarnation", "number", "roots", "rule")
    INCARNATION_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    ROOTS_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    incarnation: str
    number: int
    roots: _containers.RepeatedScalarFieldContainer[str]
    rule: Rule
    def __init__(self, incarnation: _Optional[str] = ..., number: _Optional[int] = ..., roots: _Optional[_Iterable[str]] = ..., rule: _Optional[_Union[Rule, _Mapping]] = ...) -> None: ...

class Rule(_message.Message):
    __slots__ = ("domain", "name", "value", "version", "actor", "reason")
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    domain: str
    name: str
    value: float
    version: int
    actor: str
    reason: str
    def __init__(self, domain: _Optional[str] = ..., name: _Optional[str] = ..., value: _Optional[float] = ..., version: _Optional[int] = ..., actor: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class DeliverRequest(_message.Message):
    __slots__ = ("stamp", "to", "facts", "known", "links", "borrow")
    class KnownEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    STAMP_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    FACTS_FIELD_NUMBER: _ClassVar[int]
    KNOWN_FIELD_NUMBER: _ClassVar[int]
    LINKS_FIELD_NUMBER: _ClassVar[int]
    BORROW_FIELD_NUMBER: _ClassVar[int]
    stamp: Stamp
    to: str
    facts: _containers.RepeatedCompositeFieldContainer[Fact]
    known: _containers.ScalarMap[str, int]
    links: bytes
    borrow: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, stamp: _Optional[_Union[Stamp, _Mapping]] = ..., to: _Optional[str] = ..., facts: _Optional[_Iterable[_Union[Fact, _Mapping]]] = ..., known: _Optional[_Mapping[str, int]] = ..., links: _Optional[bytes] = ..., borrow: _Optional[_Iterable[str]] = ...) -> None: ...

class DeliverReply(_message.Message):
    __slots__ = ("stamp", "accepted", "known", "incarnation", "commit", "checkpointed", "lent")
    class KnownEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    STAMP_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    KNOWN_FIELD_NUMBER: _ClassVar[int]
    INCARNATION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINTED_FIELD_NUMBER: _ClassVar[int]
    LENT_FIELD_NUMBER: _ClassVar[int]
    stamp: Stamp
    accepted: bool
    known: _containers.ScalarMap[str, int]
    incarnation: str
    commit: int
    checkpointed: int
    lent: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, stamp: _Optional[_Union[Stamp, _Mapping]] = ..., accepted: _Optional[bool] = ..., known: _Optional[_Mapping[str, int]] = ..., incarnation: _Optional[str] = ..., commit: _Optional[int] = ..., checkpointed: _Optional[int] = ..., lent: _Optional[_Iterable[str]] = ...) -> None: ...

class CopyRequest(_message.Message):
    __slots__ = ("stamp", "transfer", "keys", "values", "last", "known")
    class KnownEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    STAMP_FIELD_NUMBER: _ClassVar[int]
    TRANSFER_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    KNOWN_FIELD_NUMBER: _ClassVar[int]
    stamp: Stamp
    transfer: int
    keys: _containers.RepeatedScalarFieldContainer[bytes]
    values: _containers.RepeatedScalarFieldContainer[bytes]
    last: bool
    known: _containers.ScalarMap[str, int]
    def __init__(self, stamp: _Optional[_Union[Stamp, _Mapping]] = ..., transfer: _Optional[int] = ..., keys: _Optional[_Iterable[bytes]] = ..., values: _Optional[_Iterable[bytes]] = ..., last: _Optional[bool] = ..., known: _Optional[_Mapping[str, int]] = ...) -> None: ...

class CopyReply(_message.Message):
    __slots__ = ("stamp", "accepted", "incarnation")
    STAMP_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    INCARNATION_FIELD_NUMBER: _ClassVar[int]
    stamp: Stamp
    accepted: bool
    incarnation: str
    def __init__(self, stamp: _Optional[_Union[Stamp, _Mapping]] = ..., accepted: _Optional[bool] = ..., incarnation: _Optional[str] = ...) -> None: ...

class HeartbeatRequest(_message.Message):
    __slots__ = ("stamp", "address", "transfer", "progress", "copied", "error")
    STAMP_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    TRANSFER_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    COPIED_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    stamp: Stamp
    address: str
    transfer: int
    progress: int
    copied: bool
    error: str
    def __init__(self, stamp: _Optional[_Union[Stamp, _Mapping]] = ..., address: _Optional[str] = ..., transfer: _Optional[int] = ..., progress: _Optional[int] = ..., copied: _Optional[bool] = ..., error: _Optional[str] = ...) -> None: ...

class SteerRequest(_message.Message):
    __slots__ = ("allowance", "finish")
    ALLOWANCE_FIELD_NUMBER: _ClassVar[int]
    FINISH_FIELD_NUMBER: _ClassVar[int]
    allowance: int
    finish: bool
    def __init__(self, allowance: _Optional[int] = ..., finish: _Optional[bool] = ...) -> None: ...

class SteerReply(_message.Message):
    __slots__ = ("fetches", "bytes", "leased", "wanting", "busy", "ready", "commit", "pools", "leases", "urls", "counts", "paused", "set_aside", "examples")
    class UrlsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class CountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class SetAsideEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class ExamplesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    FETCHES_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    LEASED_FIELD_NUMBER: _ClassVar[int]
    WANTING_FIELD_NUMBER: _ClassVar[int]
    BUSY_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    POOLS_FIELD_NUMBER: _ClassVar[int]
    LEASES_FIELD_NUMBER: _ClassVar[int]
    URLS_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    SET_ASIDE_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    fetches: int
    bytes: int
    leased: int
    wanting: bool
    busy: bool
    ready: bool
    commit: int
    pools: int
    leases: int
    urls: _containers.ScalarMap[str, int]
    counts: _containers.ScalarMap[str, float]
    paused: str
    set_aside: _containers.ScalarMap[str, int]
    examples: _containers.ScalarMap[str, str]
    def __init__(self, fetches: _Optional[int] = ..., bytes: _Optional[int] = ..., leased: _Optional[int] = ..., wanting: _Optional[bool] = ..., busy: _Optional[bool] = ..., ready: _Optional[bool] = ..., commit: _Optional[int] = ..., pools: _Optional[int] = ..., leases: _Optional[int] = ..., urls: _Optional[_Mapping[str, int]] = ..., counts: _Optional[_Mapping[str, float]] = ..., paused: _Optional[str] = ..., set_aside: _Optional[_Mapping[str, int]] = ..., examples: _Optional[_Mapping[str, str]] = ...) -> None: ...

class WeighRequest(_message.Message):
    __slots__ = ("domain",)
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    domain: str
    def __init__(self, domain: _Optional[str] = ...) -> None: ...

class WeighReply(_message.Message):
    __slots__ = ("urls", "leaks")
    class UrlsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    class LeaksEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    URLS_FIELD_NUMBER: _ClassVar[int]
    LEAKS_FIELD_NUMBER: _ClassVar[int]
    urls: _containers.ScalarMap[int, int]
    leaks: _containers.ScalarMap[str, int]
    def __init__(self, urls: _Optional[_Mapping[int, int]] = ..., leaks: _Optional[_Mapping[str, int]] = ...) -> None: ...
