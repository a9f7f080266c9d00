"""The errors that ego3d_ros raises on purpose. Each message is one line that names the cause."""

from typing import Literal

Status = Literal[
    'ok', 'ambiguous', 'not_found', 'no_data', 'unsupported', 'invalid', 'busy', 'timeout'
]


class Ego3dError(Exception):
    """Base class of every error below.

    Attributes:
        status: What an answer or a service calls it.
    """

    status: Status = 'no_data'

    @property
    def sentence(self) -> str:
        """The message, as the text of an answer."""
        text = str(self)
        return f'{text[:1].upper()}{text[1:].rstrip(".")}.'


class InputError(Ego3dError):
    """A file, parameter, message or question cannot be used as it is."""

    status = 'invalid'


class NotFoundError(Ego3dError):
    """Nothing has the name or the id that was given."""

    status = 'not_found'


class TransformError(Ego3dError):
    """The pose of one frame in another is not known at the time asked for."""


class ModelError(Ego3dError):
    """A model cannot be fetched, loaded or run."""


class StoreError(Ego3dError):
    """A memory cannot be opened or written."""


class NoMemoryError(StoreError):
    """Nothing has made the memory yet."""


class UnavailableError(Ego3dError):
    """Another part of the system, or data that it once held, cannot be reached."""


class BusyError(Ego3dError):
    """A bounded queue is full."""

    status = 'busy'


class DeadlineError(Ego3dError):
    """Work was stopped by its deadline, or cancelled."""

    status = 'timeout'
