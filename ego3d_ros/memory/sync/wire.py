"""The two messages of replication, as deflated JSON with a format number."""

import json
import re
import zlib
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import Tombstone
from ego3d_ros.core.stamps import MAX_STAMP_NS

FORMAT = 3
MAX_TOMBSTONES = 500
MAX_OFFERED = 10_000
MAX_BATCH_BYTES = 2**20
_MAX_MESSAGE_BYTES = 8 * 2**20

_M = TypeVar('_M', bound='_Message')
_Count = Annotated[int, Field(ge=0, le=MAX_STAMP_NS)]
_Token = Annotated[str, Field(max_length=64)]
Position = tuple[_Count, _Token]
"""A sequence number in a log, and the token of the run that wrote it."""


_REFUSAL = re.compile(
    r'replicates in format (\d{1,9}), and (?:this release|the robot) in (\d{1,9})'
)


class FormatError(InputError):
    """The other side is of a release that replicates differently.

    Attributes:
        theirs: Its format number.
    """

    def __init__(self, theirs: int, *, by_base: bool) -> None:
        """Say which side to upgrade. `by_base` is whether this side is the base."""
        base, robot = (FORMAT, theirs) if by_base else (theirs, FORMAT)
        # Every release must keep these words: a base of another reads the numbers from them.
        super().__init__(
            f'the base replicates in format {base}, and the robot in {robot}: '
            f'upgrade ego3d_ros on the {"base" if base < robot else "robot"}'
        )
        self.theirs = theirs


def format_in_refusal(text: str) -> int | None:
    """Return the format of a robot that refused a request for being in another."""
    found = _REFUSAL.search(text)
    return int(found[2]) if found else None


class _Message(BaseModel):
    """Unknown keys are ignored, so that a release can add one without a new format number."""

    model_config = ConfigDict(frozen=True)

    def encode(self) -> bytes:
        """Return the bytes to send."""
        document = {'format': FORMAT, **self.model_dump(exclude_defaults=True)}
        return zlib.compress(json.dumps(document, separators=(',', ':')).encode())

    @classmethod
    def decode(cls: type[_M], data: bytes) -> _M:
        """Read a peer's bytes, or raise `InputError`."""
        try:
            text = zlib.decompressobj().decompress(data, _MAX_MESSAGE_BYTES)
            document = json.loads(text)
            if (found := document['format']) != FORMAT:
                if not (isinstance(found, int) and 0 < found < 10**9):
                    raise ValueError
                raise FormatError(found, by_base=cls is not Request)
            return cls.model_validate(document)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"the peer's '{problem['loc'][0]}': {problem['msg']}") from None
        except (zlib.error, ValueError, KeyError, TypeError, RecursionError):
            raise InputError("the peer's message is damaged or too large") from None


class PlaceOffer(BaseModel):
    """The places that a robot should have copies of. It is sent only while its copies differ.

    Attributes:
        base: The UUID of the fleet's store.
        ids: Of them all. Any other copy from this base is dropped.
        records: Some of those that the robot lacks.
        erased: What is dropped may have been forgotten, and must leave no trace.
    """

    base: _Token = Field(pattern=r'^[0-9a-f-]+$')
    ids: list[_Token] = Field([], max_length=MAX_OFFERED)
    records: list[Any] = Field([], max_length=MAX_OFFERED)
    erased: bool = False


class Cursor(BaseModel):
    """Where the fleet stands with one store.

    Attributes:
        records: Its records have been copied up to here.
        heard: Its tombstones have been dealt with up to here.
        tombstones: What the fleet has forgotten, and it may not have.
        places: What others have named or removed.
    """

    records: Position = (0, '')
    heard: Position = (0, '')
    tombstones: list[Tombstone] = Field([], max_length=MAX_TOMBSTONES)
    places: PlaceOffer | None = None


class Request(_Message):
    """From the fleet to an agent.

    Attributes:
        cursors: Of each store known under that name, by its UUID; the last to answer comes first.
        max_bytes: Stop adding records past this size, before compression.
        now_ns: The fleet's clock.
        simulated: Whether that is simulated time.
    """

    cursors: dict[_Token, Cursor] = {}
    max_bytes: int = Field(ge=0, le=MAX_BATCH_BYTES)
    now_ns: _Count
    simulated: bool = False


class Reply(_Message):
    """From an agent.

    Attributes:
        reached: The records complete the log up to here.
        heard: The tombstones do, up to here.
        more: Whether the records go on past `reached`.
        refused: It still holds something that the request told it to erase.
        now_ns: The agent's clock.
        copies: A digest of its copies of places, by base. Left out while its log stands still.
        lacking: The ids of the offer that it has no record for.
    """

    store: _Token = Field(pattern=r'^[0-9a-f-]+$')
    reached: Position
    heard: Position = (0, '')
    more: bool = False
    refused: bool = False
    now_ns: _Count
    tombstones: list[Tombstone] = Field([], max_length=MAX_TOMBSTONES)
    records: list[Any] = []
    copies: dict[_Token, _Token] = {}
    lacking: list[_Token] = Field([], max_length=MAX_OFFERED)
