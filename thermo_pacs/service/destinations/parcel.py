"""What a transport is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from thermo_pacs.dicom.association import PeerError
from thermo_pacs.model.exam import Exam
from thermo_pacs.service.config.destinations import Kind


class HoldError(PeerError):
    """It is not safe to send this until a person has looked."""


@dataclass(frozen=True)
class Parcel:
    kind: Kind
    digest: str  # of the source: it names the exam without telling anything about it
    revision: int
    files: dict[str, bytes]
    exam_json: bytes = b""
    receipt: str | None = None  # what an earlier attempt returned
    withdrawn: bool = False

    @property
    def content(self) -> bytes:
        return next(iter(self.files.values()))

    @property
    def exam(self) -> Exam:
        return Exam.model_validate_json(self.exam_json)


# Returns only once the destination has confirmed the parcel, and otherwise raises a PeerError.
Send = Callable[[Parcel], str | None]


class Transport(ABC):
    @abstractmethod
    def session(self, parcels: Sequence[Parcel]) -> AbstractContextManager[Send]:
        """A way to send these parcels, one by one."""

    @abstractmethod
    def check(self) -> str:
        """Reaches the destination, and stores nothing there. Says what works, or raises what to fix."""


class OneByOne(Transport):
    """A transport to which it makes no difference what else is being sent."""

    def session(self, parcels: Sequence[Parcel]) -> AbstractContextManager[Send]:
        return nullcontext(self.send)

    @abstractmethod
    def send(self, parcel: Parcel) -> str | None: ...
