"""The exceptions that reach a user as a line of text instead of a traceback."""

import enum


class UserError(Exception):
    """Something the user can mend. The message names the cause, in one line."""


class Code(enum.Enum):
    """The gRPC status codes that we use."""

    INVALID_ARGUMENT = enum.auto()
    NOT_FOUND = enum.auto()
    FAILED_PRECONDITION = enum.auto()
    PERMISSION_DENIED = enum.auto()
    RESOURCE_EXHAUSTED = enum.auto()
    ABORTED = enum.auto()
    UNAVAILABLE = enum.auto()
    DEADLINE_EXCEEDED = enum.auto()


class Refusal(UserError):
    """A call between nodes that was refused or not answered."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


def explain(error: BaseException) -> str | None:
    """The line for an error that a user can mend, however deep in a group it is."""
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(explain, error.exceptions)), None)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    return str(error) if isinstance(error, UserError) else None
