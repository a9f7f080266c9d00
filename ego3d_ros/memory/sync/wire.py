"""The two messages of replication, as deflated JSON with a format number."""

import json
import zlib
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import Tombstone
from ego3d_ros.core.stamps import MAX_STAMP_NS

FORMAT = 2
MAX_TOMBSTONES = 500
MAX_BATCH_BYTES = 2**20
_MAX_MESSAGE_BYTES = 8 * 2**20

_M = TypeVar('_M', bound='_Message')
_Count = Annotated[int, Field(ge=0, le=MAX_STAMP_NS)]
_Token = Annotated[str, Field(max_length=64)]
Position = tuple[_Count, _Token]
"""A sequence number in a log, and the token of the run that wrote it."""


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
                raise InputError(
                    f'the peer replicates in format {str(found)[:9]}, and this release in {FORMAT}'
                )
            return cls.model_validate(document)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"the peer's '{problem['loc'][0]}': {problem['msg']}") from None
        except (zlib.error, ValueError, KeyError, TypeError, RecursionError):
            raise InputError("the peer's message is damaged or too large") from None


class Cursor(BaseModel):
    """Where the fleet stands with one store.

    Attributes:
        records: Its records have been copied up to here.
        heard: Its tombstones have been dealt with up to here.
        tombstones: What the fleet has forgotten, and it may not have.
    """

    records: Position = (0, '')
    heard: Position = (0, '')
    tombstones: list[Tombstone] = Field([], max_length=MAX_TOMBSTONES)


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
    """

    store: _Token = Field(pattern=r'^[0-9a-f-]+$')
    reached: Position
    heard: Position = (0, '')
    more: bool = False
    refused: bool = False
    now_ns: _Count
    tombstones: list[Tombstone] = Field([], max_length=MAX_TOMBSTONES)
    records: list[Any] = []
