"""What the rest of the system may ask of a vision-language model, in process or across ROS."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import ModelError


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
    priority: Literal['question', 'background'] = 'question'
    agent: str = ''


class Vlm(Protocol):
    """A model that answers prompts."""

    def generate(
        self, prompt: Prompt, deadline: Deadline, on_text: Callable[[str], None] | None = None
    ) -> str:
        """Return the reply, passing each new piece to `on_text` on the way.

        Raises:
            ModelError: The model cannot be loaded, failed, or did not follow the schema.
            WeakModelError: The prompt needs judgement, and the model only describes.
            UnavailableError: Its process or server cannot be reached.
            BusyError: Too many requests are waiting.
            DeadlineError: The deadline passed or was cancelled.
        """
