"""Failures that a user can mend. The command line prints their message without a traceback."""


class EdgeagentError(Exception):
    """The work could not be done. The message names the cause and, where there is one, the fix."""

    exit_status = 1


class UsageError(EdgeagentError):
    """A setting or an option is wrong or missing."""

    exit_status = 2
