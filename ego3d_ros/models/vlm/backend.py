"""What a back end provides, and the checks that make a `Vlm` of any of them."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Protocol

import jsonschema
from referencing import Registry
from referencing.exceptions import Unresolvable

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, ModelError
from ego3d_ros.core.settings.profiles import PROFILES
from ego3d_ros.core.vlm import Prompt, WeakModelError
from ego3d_ros.models.vlm.picture_reuse import keep_unchanged
from ego3d_ros.models.vlm.prompt_layout import Part, Photo, fit, open_picture

OnText = Callable[[str], None]

POLL_S = 0.05
"""How soon a cancelled deadline is noticed by something that waits."""

_LEAST_PARAMETERS_TO_JUDGE = 1e9
"""Between SmolVLM-256M, which agrees to whatever it is asked, and the smallest GPU profile's 2B."""


class ContextOverflowError(ModelError):
    """A prompt that was thought to fit was refused as too long."""


class BreakdownError(ModelError):
    """The model itself failed, as when memory runs out, and not for what the prompt says."""


class Backend(Protocol):
    """Runs a model on one laid-out message at a time."""

    context_tokens: int

    def count_parameters(self, deadline: Deadline) -> float | None:
        """Return the size of the model, or `None` if a server does not tell."""

    def count_tokens(self, parts: Sequence[Part]) -> int:
        """Return the tokens in the message, chat template included."""

    def reply(
        self, parts: Sequence[Part], prompt: Prompt, deadline: Deadline, on_text: OnText
    ) -> None:
        """Stream a reply within the `max_tokens`, `schema` and `choices` of `prompt`."""


@contextmanager
def holding(lock: threading.Lock, deadline: Deadline) -> Iterator[None]:
    """Hold a lock, waiting for it no longer than the deadline."""
    while not lock.acquire(timeout=POLL_S):
        deadline.check()
    try:
        deadline.check()
        yield
    finally:
        lock.release()


class CheckedVlm:
    """Budgets each prompt and verifies each reply. Thread-safe: callers go one at a time."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._lock = threading.Lock()
        self._photos: list[Photo] = []

    def generate(self, prompt: Prompt, deadline: Deadline, on_text: OnText | None = None) -> str:
        """Return the reply; see `core.vlm.Vlm`."""
        _check_prompt(prompt)
        if prompt.needs_judgement:
            _check_size(self._backend.count_parameters(deadline))
        photos = [open_picture(picture) for picture in prompt.pictures]
        pieces: list[str] = []

        def collect(piece: str) -> None:
            if piece := piece if pieces else piece.lstrip():
                pieces.append(piece)
                if on_text is not None:
                    on_text(piece)

        def reply(context_tokens: int) -> None:
            parts = fit(prompt, self._photos, self._backend.count_tokens, context_tokens)
            deadline.check()
            self._backend.reply(parts, prompt, deadline, collect)

        with holding(self._lock, deadline):
            self._photos = keep_unchanged(photos, self._photos)
            try:
                reply(self._backend.context_tokens)
            except ContextOverflowError:
                # A server's tokens can only be estimated.
                reply(self._backend.context_tokens // 2)
        return _verified(''.join(pieces).rstrip(), prompt)


def _check_prompt(prompt: Prompt) -> None:
    if prompt.max_tokens < 1:
        raise InputError(f'max_tokens is {prompt.max_tokens}, and must be at least 1')
    if prompt.schema is not None and prompt.choices:
        raise InputError('a prompt takes a schema or choices, not both')
    if not all(choice and choice == choice.strip() for choice in prompt.choices):
        raise InputError('a choice cannot be empty, nor start or end with a space')
    if prompt.schema is not None:
        _check_schema(json.dumps(dict(prompt.schema)))


@lru_cache(maxsize=8)  # The query's takes a quarter of a second, and comes again and again.
def _check_schema(text: str) -> None:
    try:
        jsonschema.Draft202012Validator.check_schema(json.loads(text))
    except jsonschema.SchemaError as error:
        raise InputError(f'not a valid JSON schema: {error.message}') from error


def _check_size(parameters: float | None) -> None:
    if parameters is not None and parameters < _LEAST_PARAMETERS_TO_JUDGE:
        raise WeakModelError(
            f'a VLM of {parameters / 1e6:.0f} million parameters only describes what it sees; for '
            f'other open questions set vlm_model to a larger one, such as '
            f'{PROFILES["jetson"].vlm_model}'
        )


def _verified(reply: str, prompt: Prompt) -> str:
    if prompt.choices and reply not in prompt.choices:
        raise ModelError(f'the VLM replied {reply[:80]!r}, which is none of the choices')
    if prompt.schema is not None:
        _check_json(reply, prompt.schema, prompt.max_tokens)
    if not reply:
        raise ModelError('the VLM gave an empty reply')
    return reply


def _check_json(reply: str, schema: Mapping[str, Any], max_tokens: int) -> None:
    try:
        value = json.loads(reply)
    except ValueError:
        raise ModelError(
            f'the VLM did not give whole JSON within {max_tokens} tokens: {reply[:80]!r}'
        ) from None
    try:
        # With a registry of its own, the validator never fetches a $ref from the network.
        jsonschema.Draft202012Validator(dict(schema), registry=Registry()).validate(value)
    except jsonschema.ValidationError as error:
        raise ModelError(f'the VLM did not follow the schema: {error.message[:160]}') from None
    except Unresolvable as error:
        raise InputError(f'the JSON schema refers to {error.ref}, which is not in it') from None
