"""Parameters of questions about the past."""

from datetime import timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from ego3d_ros.core.machine_zone import MachineZone
from ego3d_ros.core.settings.base import Settings


class HistorySettings(Settings):
    """Parameters of questions about the past."""

    time_zone: str = ''
    """The IANA zone, such as `Europe/Berlin`, of "yesterday" and of the times in answers; empty
    for the machine's."""
    embedding_model: str = Field('Xenova/all-MiniLM-L6-v2', min_length=1)
    """Hub name or folder of an ONNX sentence encoder, or `none` to search by words alone."""
    evidence_limit: int = Field(20, ge=1, le=200)
    """The most records that an answer retrieves and cites."""
    out_of_date_s: float = Field(60.0, gt=0)
    """An agent that was last caught up with longer ago than this is out of date."""
    egomas_n: int = Field(20, ge=1, le=1000)
    """Mode `egomas`: how many shared events the question retrieves."""
    egomas_k: int = Field(5, ge=1, le=100)
    """Mode `egomas`: how many of an agent's captions each sub-query retrieves."""
    egomas_tau: float = Field(10.0, ge=0)
    """Mode `egomas`: captions with a BM25 score under this are dropped."""

    @field_validator('time_zone')
    @classmethod
    def _is_zone(cls, name: str) -> str:
        try:
            _zone(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError('not an IANA time zone, such as Europe/Berlin') from None
        return name

    @property
    def zone(self) -> tzinfo:
        """The time zone itself."""
        return _zone(self.time_zone)


def _zone(name: str) -> tzinfo:
    if not name:
        return MachineZone()
    return timezone.utc if name.upper() == 'UTC' else ZoneInfo(name)
