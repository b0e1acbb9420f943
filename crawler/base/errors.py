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
