"""Failures that a user can act on. Their messages name the cause and hold no patient name or ID."""


class ThermoPacsError(Exception):
    """Shown as its message alone, with no traceback."""


class InputError(ThermoPacsError):
    """A file or data set that cannot be read, or can be read in more than one way."""


class BundleError(ThermoPacsError):
    """A model bundle that is missing, altered or of a kind that we cannot run."""


class RefusalError(ThermoPacsError):
    """A thermogram that was read, but that shows nothing we can safely measure."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(reason, advice)
        self.reason = reason
        self.advice = advice

    def __str__(self) -> str:
        return self.reason
