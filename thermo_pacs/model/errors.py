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


class PeerError(ThermoPacsError):
    """A peer did not confirm what we sent. As it stands, the failure may pass and nothing arrived."""

    may_have_arrived = False
    retry_after_s = 0.0

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause}: {detail}" if detail else cause)
        self.cause = cause  # fit for a log, unlike `detail`: the peer's own words may name the patient


class UnreachableError(PeerError):
    """The peer takes nothing at all for now."""


class NoAnswerError(PeerError):
    may_have_arrived = True


class RefusedError(PeerError):
    """The peer would refuse the same again."""
