"""The one exception that reaches a user as a line of text instead of a traceback."""


class UserError(Exception):
    """Something the user can mend. The message names the cause, in one line."""
