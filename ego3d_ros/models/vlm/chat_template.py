"""Puts a message through a local model's own chat template."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import jinja2

from ego3d_ros.core.errors import ModelError
from ego3d_ros.models.vlm import thoughts
from ego3d_ros.models.vlm.prompt_layout import Part, Photo

_PROBE = 'Is this\nkept?'  # A template that prints a list escapes the line's end.
_SWITCH = 'enable_thinking'
_FAULTS = (jinja2.TemplateError, TypeError, ValueError)


class ChatTemplate:
    """Gives a template a list of parts or one string, whichever it takes, with thinking off."""

    def __init__(
        self,
        source: str,
        render: Callable[..., str],
        marker: str,
        picture: Mapping[str, str] | None = None,
    ) -> None:
        """Try the template, and raise `ModelError` if it takes neither.

        Args:
            source: Its text.
            render: Of a list of messages, and the template's variables as keywords.
            marker: What stands for a picture in a string.
            picture: What stands for one in a list; by default the marker, as text.
        """
        self._render = render
        # transformers complains of a variable that the template does not have.
        self._variables = {_SWITCH: False} if _SWITCH in source else {}
        self._marker = marker
        self._picture = picture or _text(marker)
        self._takes_parts = False
        with suppress(ModelError):
            self._takes_parts = _PROBE in self._rendered([_text(_PROBE)])
        if _PROBE not in self([_PROBE]):
            raise ModelError("the VLM's chat template leaves out the question")

    def __call__(self, parts: Sequence[Part]) -> str:
        """Return the text of a user's message, up to where the reply starts."""
        if self._takes_parts:
            text = self._rendered(
                [self._picture if isinstance(p, Photo) else _text(p) for p in parts]
            )
        else:
            text = self._rendered(
                ''.join(self._marker if isinstance(p, Photo) else p for p in parts)
            )
        # Some templates open a thought whatever they are told.
        return (
            f'{text}\n{thoughts.CLOSING}\n\n' if text.rstrip().endswith(thoughts.OPENING) else text
        )

    def _rendered(self, content: Any) -> str:
        try:
            return self._render([{'role': 'user', 'content': content}], **self._variables)
        except _FAULTS as error:
            raise ModelError(f"the VLM's chat template failed: {error}") from error


def _text(text: str) -> dict[str, str]:
    return {'type': 'text', 'text': text}
