"""The two chat APIs that servers speak: OpenAI's, and Ollama's own."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import ModelError
from ego3d_ros.models.vlm.prompt_layout import Part, Photo, as_content
from ego3d_ros.models.vlm.server_link import LONGEST_LINE, ServerLink

# Without it, small models repeat a sentence until they run out of tokens.
_FREQUENCY_PENALTY = 0.3


@dataclass(frozen=True, kw_only=True)
class Chat:
    """One request, in no API's words. `thinks` is whether the model has been seen to."""

    model: str
    parts: Sequence[Part]
    max_tokens: int
    context_tokens: int
    schema: Mapping[str, Any] | None
    may_repeat: bool
    thinks: bool


@dataclass(frozen=True)
class Delta:
    """One event of a stream. `ending` is why the reply ended, which is `length` if it was cut."""

    text: str = ''
    thought: str = ''
    ending: str = ''


class ChatApi(Protocol):
    """How to word a request, and to read what comes back."""

    chat_path: str

    def describe_model(self, model: str, deadline: Deadline) -> tuple[str, float | None]:
        """Return the server's name for the model, and its size if the server tells."""

    def request(self, chat: Chat) -> dict[str, Any]:
        """Return the body of a request for a stream."""

    def data_in(self, line: bytes) -> bytes:
        """Return the JSON in a line of the stream, or nothing."""

    def delta(self, event: Any) -> Delta:
        """Read an event."""


def find_api(link: ServerLink, deadline: Deadline) -> ChatApi:
    """Return Ollama's API if it is Ollama that answers, or else OpenAI's."""
    if link.path.endswith('/v1'):
        root = link.path.removesuffix('/v1')
        with suppress(ModelError), link.sent(f'{root}/', None, deadline) as response:
            if response.read(64) == b'Ollama is running':
                return OllamaApi(link, root)
    return OpenAiApi(link)


class OpenAiApi:
    """That of llama-server, vLLM and most others."""

    def __init__(self, link: ServerLink) -> None:
        self.chat_path = f'{link.path}/chat/completions'
        self._link = link

    def describe_model(self, model: str, deadline: Deadline) -> tuple[str, float | None]:
        """See `ChatApi`. Of these servers, llama-server lists the size."""
        with self._link.sent(f'{self._link.path}/models', None, deadline) as response:
            models = json.loads(response.read(LONGEST_LINE))['data']
        [listed] = models if len(models) == 1 else [m for m in models if m['id'] == model]
        name, size = listed['id'], (listed.get('meta') or {}).get('n_params')
        return name, size and float(size)

    def request(self, chat: Chat) -> dict[str, Any]:
        """See `ChatApi`."""
        content = [
            {'type': 'image_url', 'image_url': {'url': f'data:image/jpeg;base64,{_base64(part)}'}}
            if isinstance(part, Photo)
            else {'type': 'text', 'text': part}
            for part in as_content(chat.parts)
        ]
        prefix = (p.encoded if isinstance(p, Photo) else p.encode() for p in chat.parts[:-1])
        request: dict[str, Any] = {
            'messages': [{'role': 'user', 'content': content}],
            'max_tokens': chat.max_tokens,
            'temperature': 0,
            'stream': True,
            # Servers reuse a prefix by themselves; this sends a follow-up to where it is cached.
            'prompt_cache_key': hashlib.sha256(b''.join(prefix)).hexdigest(),
        }
        if chat.model:
            request['model'] = chat.model
        if chat.thinks:  # Not before, since a strict server refuses a field that it does not know.
            request['chat_template_kwargs'] = {'enable_thinking': False}
        if not chat.may_repeat:
            request['frequency_penalty'] = _FREQUENCY_PENALTY
        if chat.schema is not None:
            named = {'name': 'reply', 'schema': dict(chat.schema)}
            request['response_format'] = {'type': 'json_schema', 'json_schema': named}
        return request

    def data_in(self, line: bytes) -> bytes:
        """See `ChatApi`. These are server-sent events."""
        field, _, data = line.partition(b':')
        return data.strip() if field == b'data' else b''

    def delta(self, event: Any) -> Delta:
        """See `ChatApi`."""
        choice = event['choices'][0] if event['choices'] else {}
        delta = choice.get('delta', {})
        thought = delta.get('reasoning_content') or delta.get('reasoning') or ''
        return Delta(
            str(delta.get('content') or ''), str(thought), choice.get('finish_reason') or ''
        )


class OllamaApi:
    """Through OpenAI's API, Ollama silently drops the start of what its own context cannot hold."""

    def __init__(self, link: ServerLink, root: str) -> None:
        self.chat_path = f'{root}/api/chat'
        self._link, self._root = link, root

    def describe_model(self, model: str, deadline: Deadline) -> tuple[str, float | None]:
        """See `ChatApi`."""
        with self._link.sent(f'{self._root}/api/show', {'model': model}, deadline) as response:
            facts = json.loads(response.read(LONGEST_LINE))['model_info']
        return model, float(facts['general.parameter_count'])

    def request(self, chat: Chat) -> dict[str, Any]:
        """See `ChatApi`. A message's pictures go before its text, so each starts a new one."""
        if not chat.model:
            raise ModelError(f'{self._link.name} is Ollama, which needs a name in vlm_model')
        messages: list[dict[str, Any]] = [{'role': 'user', 'content': ''}]
        for part in chat.parts:
            if isinstance(part, Photo):
                messages.append({'role': 'user', 'content': '', 'images': [_base64(part)]})
            else:
                messages[-1]['content'] += part
        return {
            'model': chat.model,
            'messages': messages if messages[0]['content'] else messages[1:],
            'format': None if chat.schema is None else dict(chat.schema),
            'think': False,
            'truncate': False,
            'shift': False,
            'options': {
                'num_ctx': chat.context_tokens,
                'num_predict': chat.max_tokens,
                'temperature': 0,
                'repeat_penalty': 1,
                'frequency_penalty': 0 if chat.may_repeat else _FREQUENCY_PENALTY,
            },
        }

    def data_in(self, line: bytes) -> bytes:
        """See `ChatApi`."""
        return line.strip()

    def delta(self, event: Any) -> Delta:
        """See `ChatApi`."""
        message, ending = event['message'], event['done'] and event.get('done_reason', 'stop')
        return Delta(str(message['content']), str(message.get('thinking', '')), ending or '')


def _base64(photo: Photo) -> str:
    return base64.b64encode(photo.encoded).decode('ascii')
