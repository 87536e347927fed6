"""Errors whose message names the cause and the fix."""


class SlsgwasError(Exception):
    """A run that cannot go on. The command line prints the message and exits with 1."""


class InputError(SlsgwasError):
    """A file that is damaged, ambiguous, or inconsistent with another."""


class UsageError(SlsgwasError):
    """A setting that is wrong whatever the files hold. The command line exits with 2."""
