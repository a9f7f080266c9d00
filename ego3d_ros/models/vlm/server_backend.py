"""A VLM behind a server: llama-server, vLLM, Ollama and the like."""

import json
import re
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from http import HTTPStatus
from typing import Any

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import ModelError, UnavailableError
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.core.vlm import Prompt
from ego3d_ros.models.vlm import thoughts
from ego3d_ros.models.vlm.backend import OnText
from ego3d_ros.models.vlm.prompt_layout import Part, Photo
from ego3d_ros.models.vlm.server_apis import Chat, ChatApi, Delta, find_api
from ego3d_ros.models.vlm.server_link import LONGEST_LINE, ServerLink

_MOST_CHARACTERS_A_TOKEN = 64
# Estimates on the high side: each digit and sign is a token, and a picture has 28 px patches.
_TOKEN = re.compile(r'[A-Za-z]{1,4}|[^ ]')
_TEMPLATE_TOKENS = 48
_PIXELS_A_TOKEN = 28 * 28
_LEAST_PICTURE_TOKENS = 264
_SIZE_IN_NAME = re.compile(r'(?<![a-z\d.])(\d+(?:\.\d+)?)([mb])(?![a-z\d])', re.IGNORECASE)


class ServerBackend:
    """Streams chat completions. Nothing is sent before the first prompt."""

    longest_tokens: int | None = None

    def __init__(self, settings: VlmSettings) -> None:
        self._link = ServerLink(settings)
        self._model = settings.vlm_model
        self._api: ChatApi | None = None
        self._thinks = False

    def count_parameters(self, deadline: Deadline) -> float | None:
        """Return the size that the server tells, or that a name states.

        It is asked each time, since a server can be restarted with another model.
        """
        name, told = '', None
        with suppress(ModelError, ValueError, LookupError, TypeError, AttributeError):  # Optional.
            name, told = self._found_api(deadline).describe_model(self._model, deadline)
        size = _SIZE_IN_NAME.search(f'{self._model} {name}')
        return told or (float(size[1]) * (1e9 if size[2] in 'bB' else 1e6) if size else None)

    def count_tokens(self, parts: Sequence[Part]) -> int:
        """Estimate the tokens in the message, since the API has no way to count them."""
        return _TEMPLATE_TOKENS + sum(
            max(_LEAST_PICTURE_TOKENS, part.image.width * part.image.height // _PIXELS_A_TOKEN)
            if isinstance(part, Photo)
            else len(_TOKEN.findall(part))
            for part in parts
        )

    def reply(
        self,
        parts: Sequence[Part],
        prompt: Prompt,
        context_tokens: int,
        deadline: Deadline,
        on_text: OnText,
    ) -> bool:
        """Stream the reply. At the deadline the connection is closed, which stops the server."""
        schema = _choice_schema(prompt.choices) if prompt.choices else prompt.schema
        chat = Chat(
            model=self._model,
            parts=parts,
            max_tokens=prompt.max_tokens + (_TEMPLATE_TOKENS if prompt.choices else 0),
            context_tokens=context_tokens,
            schema=schema,
            may_repeat=prompt.as_published or schema is not None,
            thinks=self._thinks,
        )
        text, length, is_thinking, is_cut = '', 0, False, False
        with closing(self._stream(chat, deadline)) as deltas:
            for delta in deltas:
                deadline.check()
                text += delta.text
                length += len(delta.text) + len(delta.thought)
                if length > _MOST_CHARACTERS_A_TOKEN * (prompt.max_tokens + _TEMPLATE_TOKENS):
                    raise ModelError(f'{self._link.name} ignores max_tokens')
                self._thinks |= bool(delta.thought) or thoughts.is_thinking(text)
                # A server takes the tags off a thought, so put them back.
                if delta.thought and not text.strip():
                    on_text(delta.thought if is_thinking else thoughts.OPENING + delta.thought)
                    is_thinking = True
                elif is_thinking and delta.text.strip():
                    on_text(thoughts.CLOSING)
                    is_thinking = False
                if not prompt.choices:
                    on_text(delta.text)
                is_cut |= delta.ending == 'length'
        if prompt.choices:
            with suppress(ValueError, LookupError, TypeError):
                text = str(json.loads(thoughts.spoken(text))['answer'])
            on_text(text)
        return is_cut

    def _found_api(self, deadline: Deadline) -> ChatApi:
        self._api = self._api or find_api(self._link, deadline)
        return self._api

    def _stream(self, chat: Chat, deadline: Deadline) -> Generator[Delta, None, None]:
        link, api, is_finished = self._link, self._found_api(deadline), False
        try:
            with link.sent(api.chat_path, api.request(chat), deadline) as response:
                while line := response.readline(LONGEST_LINE):
                    if (data := api.data_in(line)) == b'[DONE]':
                        return
                    if data:
                        delta = self._read(api, data)
                        is_finished |= bool(delta.ending)
                        yield delta
                if not is_finished:
                    raise ConnectionError('the stream ended before the reply did')
        except (ModelError, UnavailableError):
            self._api = None  # Another kind of server may have taken its place.
            raise

    def _read(self, api: ChatApi, data: bytes) -> Delta:
        try:
            event = json.loads(data)
            if 'error' in event:
                raise self._link.refusal(HTTPStatus.INTERNAL_SERVER_ERROR, data)
            return api.delta(event)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(f'{self._link.name} sent {data[:80]!r}, not a completion') from None


def _choice_schema(choices: Sequence[str]) -> dict[str, Any]:
    """A schema is the one constraint that all servers share, and some want an object."""
    return {
        'type': 'object',
        'properties': {'answer': {'type': 'string', 'enum': list(choices)}},
        'required': ['answer'],
        'additionalProperties': False,
    }
