"""What the rest of the system may ask of a vision-language model, in process or across ROS."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.notice import Notice

_SENTENCES = re.compile(r'(?s).*(?:(?<!\d)[.!?]["\u201d)]?(?=\s|$)|\d\.(?= [A-Z]))')


class WeakModelError(ModelError):
    """The prompt needs judgement, and the model is too small to do more than describe."""

    status = 'unsupported'


@dataclass(frozen=True)
class Picture:
    """A JPEG, and the title that introduces it to the model."""

    label: str
    jpeg: bytes


@dataclass(frozen=True, kw_only=True)
class Prompt:
    """One request. The model reads the instruction, pictures, context and text, in that order.

    Attributes:
        text: The question or task, which is never shortened.
        context: Lines of evidence, most important first. Those that do not fit are left out.
        schema: A JSON schema that the reply must follow.
        choices: If not empty, the reply is exactly one of these short strings, such as letters.
        needs_judgement: It asks for more than a description, so a weak model refuses it.
        as_published: It is a published method's, so it may take `vlm_long_context_tokens`, and
            nothing keeps the model from repeating itself.
        priority: Questions go before background work such as captions.
        agent: Who asks, so that robots can take turns.
    """

    text: str
    instruction: str = ''
    pictures: tuple[Picture, ...] = ()
    context: tuple[str, ...] = ()
    schema: Mapping[str, Any] | None = None
    choices: tuple[str, ...] = ()
    max_tokens: int = 96
    needs_judgement: bool = False
    as_published: bool = False
    priority: Literal['question', 'background'] = 'question'
    agent: str = ''


@dataclass(frozen=True)
class Reply:
    """What the model said, without its thoughts.

    Attributes:
        is_cut: It ran out of tokens. One that had a schema or choices is whole, or else an error.
        warnings: What of the prompt did not fit, and so was not read.
    """

    text: str
    is_cut: bool = False
    warnings: tuple[Notice, ...] = ()

    @property
    def finished(self) -> str:
        """The text, without a sentence that was cut off."""
        if not self.is_cut:
            return self.text
        whole = _SENTENCES.match(self.text)
        return whole[0] if whole else ''


class Vlm(Protocol):
    """A model that answers prompts."""

    def generate(
        self, prompt: Prompt, deadline: Deadline, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        """Return the reply, passing each new piece to `on_text`: empty ones, while it thinks.

        Raises:
            ModelError: The model cannot be loaded, failed, or did not follow the schema.
            WeakModelError: The prompt needs judgement, and the model only describes.
            UnavailableError: Its process or server cannot be reached.
            BusyError: Too many requests are waiting.
            DeadlineError: The deadline passed or was cancelled.
        """
