"""What a back end provides, and the checks that make a `Vlm` of any of them."""

import json
import logging
import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any, Protocol

import jsonschema
from referencing import Registry
from referencing.exceptions import Unresolvable

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, ModelError
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.settings.profiles import PROFILES
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.core.vlm import Prompt, Reply, WeakModelError
from ego3d_ros.models.vlm import thoughts
from ego3d_ros.models.vlm.picture_reuse import keep_unchanged
from ego3d_ros.models.vlm.prompt_layout import Layout, Part, Photo, fit, open_picture

_log = logging.getLogger(__name__)

OnText = Callable[[str], None]

POLL_S = 0.05
"""How soon a cancelled deadline is noticed by something that waits."""

_LEAST_PARAMETERS_TO_JUDGE = 1e9
"""Between SmolVLM-256M, which agrees to whatever it is asked, and the smallest GPU profile's 2B."""

_THINKING_TOKENS = 1024
_MOST_OVERFLOWS = 8


class ContextOverflowError(ModelError):
    """A prompt that was thought to fit was refused as too long."""


class BreakdownError(ModelError):
    """The model itself failed, as when memory runs out, and not for what the prompt says."""


class _ThinkingError(Exception):
    """Stops a reply whose thought would use up its tokens."""


class Backend(Protocol):
    """Runs a model on one laid-out message at a time.

    Attributes:
        longest_tokens: The context that the model was trained for, if that is known.
    """

    longest_tokens: int | None

    def count_parameters(self, deadline: Deadline) -> float | None:
        """Return the size of the model, or `None` if a server does not tell."""

    def count_tokens(self, parts: Sequence[Part]) -> int:
        """Return the tokens in the message, chat template included."""

    def reply(
        self,
        parts: Sequence[Part],
        prompt: Prompt,
        context_tokens: int,
        deadline: Deadline,
        on_text: OnText,
    ) -> bool:
        """Stream a reply within the `max_tokens`, `schema` and `choices` of `prompt`.

        Returns:
            Whether it was cut at `max_tokens`.

        Raises:
            ContextOverflowError: The message does not fit, or so much context cannot be had.
        """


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

    def __init__(self, backend: Backend, settings: VlmSettings) -> None:
        self._backend = backend
        longest = backend.longest_tokens or math.inf
        self._usual_tokens = int(min(settings.vlm_context_tokens, longest))
        long_tokens = min(settings.vlm_long_context_tokens, longest)
        self._long_tokens = int(max(self._usual_tokens, long_tokens))
        self._lock = threading.Lock()
        self._photos: list[Photo] = []

    def generate(self, prompt: Prompt, deadline: Deadline, on_text: OnText | None = None) -> Reply:
        """Return the reply; see `core.vlm.Vlm`."""
        _check_prompt(prompt)
        if prompt.needs_judgement:
            _check_size(self._backend.count_parameters(deadline))
        photos = [open_picture(picture) for picture in prompt.pictures]
        budget = self._long_tokens if prompt.as_published else self._usual_tokens
        with holding(self._lock, deadline):
            self._photos = keep_unchanged(photos, self._photos)
            try:
                reply = self._fitted_reply(prompt, budget, deadline, on_text)
            except _ThinkingError:
                prompt = replace(prompt, max_tokens=prompt.max_tokens + _THINKING_TOKENS)
                budget = min(budget + _THINKING_TOKENS, self._long_tokens)
                reply = self._fitted_reply(prompt, budget, deadline, on_text)
        return _verified(reply, prompt)

    def _fitted_reply(
        self, prompt: Prompt, budget: int, deadline: Deadline, on_text: OnText | None
    ) -> Reply:
        written, told, overflows = '', 0, 0

        def collect(piece: str) -> None:
            nonlocal written, told
            written += piece
            is_thinking = thoughts.is_thinking(written)
            if is_thinking and prompt.max_tokens < _THINKING_TOKENS:
                raise _ThinkingError
            news = thoughts.spoken(written)[told:]
            told += len(news)
            if on_text is not None and (news or is_thinking):
                on_text(news)

        room = budget
        while True:
            layout = fit(prompt, self._photos, self._backend.count_tokens, room)
            needed = layout.tokens + prompt.max_tokens
            # In few sizes, since a back end takes a while to change from one to another.
            context = min(budget, math.ceil(needed / self._usual_tokens) * self._usual_tokens)
            deadline.check()
            try:
                is_cut = self._backend.reply(layout.parts, prompt, context, deadline, collect)
                break
            except ContextOverflowError:
                # A server's tokens can only be estimated, and memory may run out.
                overflows += 1
                if written or overflows > _MOST_OVERFLOWS or not (layout.lines or layout.pictures):
                    raise
                room = prompt.max_tokens + layout.tokens * 2 // 3
        # A thought that the template opened shows only by its end.
        text = thoughts.spoken(written).rpartition(thoughts.CLOSING)[2].strip()
        limit = 'vlm_long_context_tokens' if prompt.as_published else 'vlm_context_tokens'
        if overflows or budget == self._backend.longest_tokens:
            limit = "the model's context"
        return Reply(text, is_cut, _left_out(prompt, layout, limit))


def _left_out(prompt: Prompt, layout: Layout, limit: str) -> tuple[Notice, ...]:
    counts = (
        (layout.pictures, len(prompt.pictures), 'pictures'),
        (layout.lines, len(prompt.context), 'lines of evidence'),
    )
    cuts = [f'{read} of {given} {what}' for read, given, what in counts if read < given]
    if not cuts:
        return ()
    text = f'The VLM read only {" and ".join(cuts)}: no more fit in {limit}.'
    _log.log(logging.WARNING if layout.pictures < len(prompt.pictures) else logging.DEBUG, text)
    return (Notice(NoticeCode.VLM_PROMPT_CUT, text),)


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


def _verified(reply: Reply, prompt: Prompt) -> Reply:
    is_free = prompt.schema is None and not prompt.choices
    if not reply.text and not reply.is_cut:
        raise ModelError('the VLM gave an empty reply')
    if prompt.choices and not reply.text:
        raise ModelError(f'the VLM was still thinking after {prompt.max_tokens} tokens')
    if prompt.choices and reply.text not in prompt.choices:
        raise ModelError(f'the VLM replied {reply.text[:80]!r}, which is none of the choices')
    if prompt.schema is not None:
        _check_json(reply.text, prompt.schema, prompt.max_tokens)
    return reply if is_free else replace(reply, is_cut=False)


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
