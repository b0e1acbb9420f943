from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Fault(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FAULT_NONE: _ClassVar[Fault]
    FAULT_UNREACHABLE: _ClassVar[Fault]
    FAULT_BROKEN: _ClassVar[Fault]
    FAULT_NO_NAME: _ClassVar[Fault]
    FAULT_REFUSED: _ClassVar[Fault]
    FAULT_UNUSABLE: _ClassVar[Fault]
    FAULT_UNWANTED: _ClassVar[Fault]
FAULT_NONE: Fault
FAULT_UNREACHABLE: Fault
FAULT_BROKEN: Fault
FAULT_NO_NAME: Fault
FAULT_REFUSED: Fault
FAULT_UNUSABLE: Fault
FAULT_UNWANTED: Fault

class LeaseRequest(_message.Message):
    __slots__ = ("cluster", "pool", "want")
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    POOL_FIELD_NUMBER: _ClassVar[int]
    WANT_FIELD_NUMBER: _ClassVar[int]
    cluster: str
    pool: str
    want: int
    def __init__(self, cluster: _Optional[str] = ..., pool: _Optional[str] = ..., want: _Optional[int] = ...) -> None: ...

class LeaseReply(_message.Message):
    __slots__ = ("leases", "term_s", "rate")
    LEASES_FIELD_NUMBER: _ClassVar[int]
    TERM_S_FIELD_NUMBER: _ClassVar[int]
    RATE_FIELD_NUMBER: _ClassVar[int]
    leases: _containers.RepeatedCompositeFieldContainer[HostLease]
    term_s: float
    rate: float
    def __init__(self, leases: _Optional[_Iterable[_Union[HostLease, _Mapping]]] = ..., term_s: _Optional[float] = ..., rate: _Optional[float] = ...) -> None: ...

class HostLease(_message.Message):
    __slots__ = ("id", "host", "address", "origins", "tasks", "delay_s", "pace_s", "resolve_only", "work_s", "crawl_delay_s")
    ID_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    ORIGINS_FIELD_NUMBER: _ClassVar[int]
    TASKS_FIELD_NUMBER: _ClassVar[int]
    DELAY_S_FIELD_NUMBER: _ClassVar[int]
    PACE_S_FIELD_NUMBER: _ClassVar[int]
    RESOLVE_ONLY_FIELD_NUMBER: _ClassVar[int]
    WORK_S_FIELD_NUMBER: _ClassVar[int]
    CRAWL_DELAY_S_FIELD_NUMBER: _ClassVar[int]
    id: int
    host: str
    address: str
    origins: _containers.RepeatedCompositeFieldContainer[Origin]
    tasks: _containers.RepeatedCompositeFieldContainer[Task]
    delay_s: float
    pace_s: float
    resolve_only: bool
    work_s: float
    crawl_delay_s: float
    def __init__(self, id: _Optional[int] = ..., host: _Optional[str] = ..., address: _Optional[str] = ..., origins: _Optional[_Iterable[_Union[Origin, _Mapping]]] = ..., tasks: _Optional[_Iterable[_Union[Task, _Mapping]]] = ..., delay_s: _Optional[float] = ..., pace_s: _Optional[float] = ..., resolve_only: _Optional[bool] = ..., work_s: _Optional[float] = ..., crawl_delay_s: _Optional[float] = ...) -> None: ...

class Origin(_message.Message):
    __slots__ = ("origin", "fetch_robots", "rules")
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    FETCH_ROBOTS_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    origin: str
    fetch_robots: bool
    rules: bytes
    def __init__(self, origin: _Optional[str] = ..., fetch_robots: _Optional[bool] = ..., rules: _Optional[bytes] = ...) -> None: ...

class Task(_message.Message):
    __slots__ = ("url", "serial", "kind", "max_links", "earlier", "earlier_file", "study")
    URL_FIELD_NUMBER: _ClassVar[int]
    SERIAL_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MAX_LINKS_FIELD_NUMBER: _ClassVar[int]
    EARLIER_FIELD_NUMBER: _ClassVar[int]
    EARLIER_FILE_FIELD_NUMBER: _ClassVar[int]
    STUDY_FIELD_NUMBER: _ClassVar[int]
    url: str
    serial: int
    kind: int
    max_links: int
    earlier: Version
    earlier_file: str
    study: bool
    def __init__(self, url: _Optional[str] = ..., serial: _Optional[int] = ..., kind: _Optional[int] = ..., max_links: _Optional[int] = ..., earlier: _Optional[_Union[Version, _Mapping]] = ..., earlier_file: _Optional[str] = ..., study: _Optional[bool] = ...) -> None: ...

class Version(_message.Message):
    __slots__ = ("status", "date", "digest", "fingerprint", "etag", "last_modified")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    DATE_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    LAST_MODIFIED_FIELD_NUMBER: _ClassVar[int]
    status: int
    date: str
    digest: bytes
    fingerprint: int
    etag: str
    last_modified: str
    def __init__(self, status: _Optional[int] = ..., date: _Optional[str] = ..., digest: _Optional[bytes] = ..., fingerprint: _Optional[int] = ..., etag: _Optional[str] = ..., last_modified: _Optional[str] = ...) -> None: ...

class ReportRequest(_message.Message):
    __slots__ = ("cluster", "pool", "held", "reports", "leaving")
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    POOL_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    LEAVING_FIELD_NUMBER: _ClassVar[int]
    cluster: str
    pool: str
    held: _containers.RepeatedScalarFieldContainer[int]
    reports: _containers.RepeatedCompositeFieldContainer[LeaseReport]
    leaving: bool
    def __init__(self, cluster: _Optional[str] = ..., pool: _Optional[str] = ..., held: _Optional[_Iterable[int]] = ..., reports: _Optional[_Iterable[_Union[LeaseReport, _Mapping]]] = ..., leaving: _Optional[bool] = ...) -> None: ...

class LeaseReport(_message.Message):
    __slots__ = ("id", "host", "address", "origins", "outcomes", "done", "requested", "rest_s", "response_s", "busy_s")
    ID_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    ORIGINS_FIELD_NUMBER: _ClassVar[int]
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    REQUESTED_FIELD_NUMBER: _ClassVar[int]
    REST_S_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_S_FIELD_NUMBER: _ClassVar[int]
    BUSY_S_FIELD_NUMBER: _ClassVar[int]
    id: int
    host: str
    address: str
    origins: _containers.RepeatedCompositeFieldContainer[OriginOutcome]
    outcomes: _containers.RepeatedCompositeFieldContainer[Outcome]
    done: bool
    requested: bool
    rest_s: float
    response_s: float
    busy_s: float
    def __init__(self, id: _Optional[int] = ..., host: _Optional[str] = ..., address: _Optional[str] = ..., origins: _Optional[_Iterable[_Union[OriginOutcome, _Mapping]]] = ..., outcomes: _Optional[_Iterable[_Union[Outcome, _Mapping]]] = ..., done: _Optional[bool] = ..., requested: _Optional[bool] = ..., rest_s: _Optional[float] = ..., response_s: _Optional[float] = ..., busy_s: _Optional[float] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("fault", "reason", "detail")
    FAULT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    fault: Fault
    reason: str
    detail: str
    def __init__(self, fault: _Optional[_Union[Fault, str]] = ..., reason: _Optional[str] = ..., detail: _Optional[str] = ...) -> None: ...

class OriginOutcome(_message.Message):
    __slots__ = ("origin", "failure", "rules", "crawl_delay_s", "sitemaps")
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    CRAWL_DELAY_S_FIELD_NUMBER: _ClassVar[int]
    SITEMAPS_FIELD_NUMBER: _ClassVar[int]
    origin: str
    failure: Failure
    rules: bytes
    crawl_delay_s: float
    sitemaps: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, origin: _Optional[str] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., rules: _Optional[bytes] = ..., crawl_delay_s: _Optional[float] = ..., sitemaps: _Optional[_Iterable[str]] = ...) -> None: ...

class Outcome(_message.Message):
    __slots__ = ("url", "serial", "part", "more", "failure", "version", "file", "revisit", "size", "media_type", "page_type", "sketch", "soft_error", "set_cookie", "modified", "notes", "redirect", "pages", "requisites", "sitemaps", "feeds", "dates", "left_out", "status", "changed")
    class DatesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class LeftOutEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    URL_FIELD_NUMBER: _ClassVar[int]
    SERIAL_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    REVISIT_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    MEDIA_TYPE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TYPE_FIELD_NUMBER: _ClassVar[int]
    SKETCH_FIELD_NUMBER: _ClassVar[int]
    SOFT_ERROR_FIELD_NUMBER: _ClassVar[int]
    SET_COOKIE_FIELD_NUMBER: _ClassVar[int]
    MODIFIED_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    REDIRECT_FIELD_NUMBER: _ClassVar[int]
    PAGES_FIELD_NUMBER: _ClassVar[int]
    REQUISITES_FIELD_NUMBER: _ClassVar[int]
    SITEMAPS_FIELD_NUMBER: _ClassVar[int]
    FEEDS_FIELD_NUMBER: _ClassVar[int]
    DATES_FIELD_NUMBER: _ClassVar[int]
    LEFT_OUT_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    CHANGED_FIELD_NUMBER: _ClassVar[int]
    url: str
    serial: int
    part: int
    more: bool
    failure: Failure
    version: Version
    file: str
    revisit: bool
    size: int
    media_type: str
    page_type: int
    sketch: int
    soft_error: bool
    set_cookie: bool
    modified: float
    notes: _containers.RepeatedScalarFieldContainer[str]
    redirect: str
    pages: _containers.RepeatedScalarFieldContainer[str]
    requisites: _containers.RepeatedScalarFieldContainer[str]
    sitemaps: _containers.RepeatedScalarFieldContainer[str]
    feeds: _containers.RepeatedScalarFieldContainer[str]
    dates: _containers.ScalarMap[str, float]
    left_out: _containers.ScalarMap[str, int]
    status: int
    changed: bool
    def __init__(self, url: _Optional[str] = ..., serial: _Optional[int] = ..., part: _Optional[int] = ..., more: _Optional[bool] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., version: _Optional[_Union[Version, _Mapping]] = ..., file: _Optional[str] = ..., revisit: _Optional[bool] = ..., size: _Optional[int] = ..., media_type: _Optional[str] = ..., page_type: _Optional[int] = ..., sketch: _Optional[int] = ..., soft_error: _Optional[bool] = ..., set_cookie: _Optional[bool] = ..., modified: _Optional[float] = ..., notes: _Optional[_Iterable[str]] = ..., redirect: _Optional[str] = ..., pages: _Optional[_Iterable[str]] = ..., requisites: _Optional[_Iterable[str]] = ..., sitemaps: _Optional[_Iterable[str]] = ..., feeds: _Optional[_Iterable[str]] = ..., dates: _Optional[_Mapping[str, float]] = ..., left_out: _Optional[_Mapping[str, int]] = ..., status: _Optional[int] = ..., changed: _Optional[bool] = ...) -> None: ...

class ReportReply(_message.Message):
    __slots__ = ("revoked", "term_s", "rate")
    REVOKED_FIELD_NUMBER: _ClassVar[int]
    TERM_S_FIELD_NUMBER: _ClassVar[int]
    RATE_FIELD_NUMBER: _ClassVar[int]
    revoked: _containers.RepeatedScalarFieldContainer[int]
    term_s: float
    rate: float
    def __init__(self, revoked: _Optional[_Iterable[int]] = ..., term_s: _Optional[float] = ..., rate: _Optional[float] = ...) -> None: ...
