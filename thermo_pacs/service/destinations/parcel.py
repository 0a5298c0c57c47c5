"""What a transport is given, and what it must do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

from thermo_pacs.dicom.association import Instance
from thermo_pacs.model.errors import PeerError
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
    last_of_study: bool = False  # of a withdrawal: no other exam of its study stands

    @property
    def content(self) -> bytes:
        return next(iter(self.files.values()))

    @cached_property
    def instance(self) -> Instance:
        return Instance.of(self.content)

    @property
    def exam(self) -> Exam:
        return Exam.model_validate_json(self.exam_json)


class Transport(ABC):
    @abstractmethod
    def send(self, parcel: Parcel) -> str | None:
        """Returns a receipt, if any, only once the destination has confirmed the parcel. Raises PeerError."""

    @abstractmethod
    def check(self) -> str:
        """Reaches the destination, and stores nothing there. Says what works, or raises what to fix."""

    def prepare(self, parcel: Parcel) -> None:  # noqa: B027
        """Called in another thread, while the destination is busy with the parcels before this one."""

    def tidy(self) -> None:  # noqa: B027
        """Called between jobs, and while there are none."""

    def close(self) -> None:  # noqa: B027
        """Lets go of any connection."""
