"""Lays a prompt out as one user message that fits the model's context."""

import io
import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from PIL import Image, UnidentifiedImageError

from ego3d_ros.core.errors import InputError, ModelError
from ego3d_ros.core.vlm import Picture, Prompt

_LONGEST_PX = 4096
_SEAM = '\x00'  # It cannot come from a prompt, whose text is neutralised.
_UNPRINTABLE = re.compile(r'[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]')
# The opening of <|im_end|>, <image>, </s>, <__media__>, [INST] and the like.
_TOKEN_OPENING = re.compile(r'<(?=[^\s<>]+>)|\[(?=/?g?[A-Z][A-Z_]+\])')
_PUBLISHED_TAG = re.compile(r'< (?=/?(?:think|answer)>)')


@dataclass(frozen=True)
class Photo:
    """A picture that is known to decode."""

    image: Image.Image = field(compare=False)
    encoded: bytes


Part = str | Photo
"""A piece of a message. The last is always the question."""


@dataclass(frozen=True)
class Passage:
    """A stretch of a templated message, which a follow-up need not read again if it is the same.

    A local back end always reads each on its own, so that reusing one changes no logit.
    """

    text: str
    photos: tuple[Photo, ...] = ()


@dataclass(frozen=True)
class Layout:
    """A message, its length, and how many of the prompt's pictures and lines it holds."""

    parts: list[Part]
    tokens: int
    pictures: int
    lines: int


def as_content(parts: Sequence[Part], seam: str = '') -> list[Part]:
    """Join the text after the last picture into one piece, since some templates trim each piece.

    The `seam` goes before the question, and before any context that follows pictures.
    """
    end = max((at + 1 for at, part in enumerate(parts) if isinstance(part, Photo)), default=0)
    *lead, question = map(str, parts[end:])
    context = ''.join(lead)
    return [*parts[:end], f'{seam if end and context.strip() else ""}{context}{seam}{question}']


def split_passages(
    parts: Sequence[Part], template: Callable[[Sequence[Part]], str]
) -> list[Passage]:
    """Cut the templated message after the pictures and after the context, which changes sooner."""
    *pieces, question = template(as_content(parts, _SEAM)).split(_SEAM)
    if not pieces:
        raise ModelError("the VLM's chat template leaves out the question")
    photos = tuple(part for part in parts if isinstance(part, Photo))
    passages: list[Passage] = []
    space = ''
    for piece in pieces:
        text = piece.rstrip(' ')  # A space belongs to the token of the next word.
        passages.append(Passage(space + text, () if passages else photos))
        space = piece[len(text) :]
    return [*passages, Passage(space + question)]


def shared_start(passages: Sequence[Passage], earlier: Sequence[Passage]) -> int:
    """Return how many passages at the start are the same."""
    same = (new == old for new, old in zip(passages, earlier, strict=False))
    return len(list(takewhile(bool, same)))


def neutralise(text: str) -> str:
    """Break up whatever a tokenizer could read as a control token, leaving the text legible."""
    return _TOKEN_OPENING.sub(r'\g<0> ', _UNPRINTABLE.sub(' ', text))


def fit(
    prompt: Prompt,
    photos: Sequence[Photo],
    count_tokens: Callable[[Sequence[Part]], int],
    context_tokens: int,
) -> Layout:
    """Return the parts of `prompt`, whose pictures are `photos`, that leave room for its reply.

    Pictures are left out from the last only to make room for the text, or for context lines in
    up to a third of the room. Context lines are then left out from the last.

    Raises:
        ModelError: The instruction and the text alone do not fit.
    """
    room = context_tokens - prompt.max_tokens
    all_lines = len(prompt.context)

    def cost(pictures: int, lines: int) -> int:
        return count_tokens(_lay_out(prompt, photos[:pictures], lines))

    if (whole := cost(len(photos), all_lines)) <= room:
        return Layout(_lay_out(prompt, photos, all_lines), whole, len(photos), all_lines)
    bare = cost(0, 0)
    if bare > room:
        raise ModelError(
            f'the prompt takes {bare} tokens and its reply {prompt.max_tokens}, '
            f'but the context holds {context_tokens} (vlm_context_tokens)'
        )
    for_lines = min(cost(0, all_lines) - bare, (room - bare) // 3)
    pictures = bisect_right(range(1, len(photos) + 1), room - for_lines, key=lambda n: cost(n, 0))
    lines = bisect_right(range(1, all_lines + 1), room, key=lambda n: cost(pictures, n))
    parts = _lay_out(prompt, photos[:pictures], lines)
    return Layout(parts, cost(pictures, lines), pictures, lines)


def _lay_out(prompt: Prompt, photos: Sequence[Photo], lines: int) -> list[Part]:
    parts: list[Part] = [neutralise(prompt.instruction) + '\n'] if prompt.instruction else []
    for picture, photo in zip(prompt.pictures, photos, strict=False):
        parts += [f'{_one_line(picture.label)}:', photo, '\n'] if picture.label else [photo]
    if lines:
        parts.append(''.join(f'{_one_line(line)}\n' for line in prompt.context[:lines]))
    text = neutralise(prompt.text)
    return [*parts, _PUBLISHED_TAG.sub('<', text) if prompt.as_published else text]


def _one_line(text: str) -> str:
    """Keep a note or a caption from posing as further lines of the prompt."""
    return ' '.join(neutralise(text).split())


def open_picture(picture: Picture) -> Photo:
    """Decode a picture, or raise `InputError`."""
    try:
        image = Image.open(io.BytesIO(picture.jpeg), formats=('JPEG',))
        if max(image.size) > _LONGEST_PX:
            raise ValueError(f'it is longer than {_LONGEST_PX} pixels')
        return Photo(image.convert('RGB'), picture.jpeg)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        reason = 'it is not a JPEG' if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f'cannot use the picture {picture.label!r}: {reason}') from error
