"""What a tool returns, and the bounds that keep it from filling a model's context."""

import base64
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from mcp.types import CallToolResult, ContentBlock, ImageContent, TextContent
from PIL import Image

from ego3d_ros.core.terminal import printable

MOST_TEXT_BYTES = 12_000
MOST_JSON_BYTES = 40_000
MOST_PICTURES = 6
MOST_PICTURE_BYTES = 110_000
_PAGE_TEXT_BYTES, _PAGE_JSON_BYTES = 6000, 24_000
_STRING_BYTES, _LINE_BYTES = 600, 2000
_INNER_ITEMS = 8


class Row(NamedTuple):
    """One item of a list, for a reader and for a program."""

    line: str
    fields: Mapping[str, Any]


@dataclass(frozen=True)
class Reply:
    """The same thing as text and as JSON, since a client may show its model only one of them.

    Attributes:
        pictures: A title and a JPEG for each. Empty ones are left out.
    """

    lines: Sequence[str]
    fields: Mapping[str, Any] = field(default_factory=dict)
    pictures: Sequence[tuple[str, bytes]] = ()
    is_error: bool = False

    def not_final(self, why: str) -> 'Reply':
        """Return the reply with a warning ahead of it, if there is a reason."""
        if not why:
            return self
        fields = {'not_final': clip(why), **self.fields}
        return replace(self, lines=[f'NOT FINAL: {why}', *self.lines], fields=fields)

    def result(self) -> CallToolResult:
        """Return what is sent. A line stays one line, so that a note cannot pass for another."""
        lines = (clip(printable(' '.join(each.split())), _LINE_BYTES) for each in self.lines)
        text = clip('\n'.join(filter(None, lines)), MOST_TEXT_BYTES - 1000)
        content: list[ContentBlock] = [TextContent(text=text)]
        for title, jpeg in [each for each in self.pictures if each[1]][:MOST_PICTURES]:
            if data := base64.b64encode(_small(jpeg)).decode():
                content.append(TextContent(text=clip(printable(f'Picture: {title}'), 160)))
                content.append(ImageContent(data=data, mime_type='image/jpeg'))
        fields = None if self.is_error else dict(self.fields)
        return CallToolResult(content=content, structured_content=fields, is_error=self.is_error)


def page(
    name: str, rows: Iterable[Row], offset: int, total: int, heading: str, **more: Any
) -> Reply:
    """Return as many rows as fit, which begin at `offset`, and say how to get the next."""
    kept = fitting(rows)
    end = offset + len(kept)
    lines = [heading, *(row.line for row in kept)]
    if end < total:
        lines.append(f'These are {offset + 1} to {end} of {total}. For more, give offset={end}.')
    elif total and not kept:
        lines.append(f'There are only {total}: give an offset below that.')
    paging = {'total': total, 'offset': offset, 'next_offset': end if end < total else None}
    fields = {'text': clip(heading, _LINE_BYTES), **paging, **clipped(more)}
    return Reply(lines, fields | {name: [row.fields for row in kept]})


def fitting(rows: Iterable[Row], share: float = 1.0) -> list[Row]:
    """Return the first rows, each cut short, that fit a share of a page. There is always one."""
    kept: list[Row] = []
    text_bytes = json_bytes = 0
    for line, fields in rows:
        row = Row(clip(printable(line)), clipped(fields))
        text_bytes, json_bytes = text_bytes + _size(row.line), json_bytes + _size(row.fields)
        if kept and max(text_bytes / _PAGE_TEXT_BYTES, json_bytes / _PAGE_JSON_BYTES) > share:
            break
        kept.append(row)
    return kept


def clipped(value: Any) -> Any:
    """Return JSON with short strings and lists. `NAME_omitted` counts what a list has lost."""
    if isinstance(value, str):
        return clip(value)
    if isinstance(value, list | tuple):
        return [clipped(each) for each in value[:_INNER_ITEMS]]
    if not isinstance(value, Mapping):
        return value
    short = {}
    for name, each in value.items():
        is_numbers = isinstance(each, list | tuple) and all(isinstance(e, float) for e in each)
        short[name] = list(each) if is_numbers else clipped(each)
        if isinstance(each, list | tuple) and (lost := len(each) - len(short[name])):
            short[f'{name}_omitted'] = lost
    return short


def clip(text: str, most_bytes: int = _STRING_BYTES) -> str:
    """Return a text that takes no more than some bytes in JSON. One that is cut ends in `…`."""
    text = text[: most_bytes + 1].encode(errors='replace').decode()
    while (size := _size(text)) > most_bytes:
        text = text[: len(text) * most_bytes // size - 2] + '…'
    return text


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors='replace'))


def _small(jpeg: bytes) -> bytes:
    """Return nothing for what is no JPEG: one bad picture makes a model's server refuse a chat."""
    try:
        with Image.open(io.BytesIO(jpeg), formats=['JPEG']) as image:
            while len(jpeg) > MOST_PICTURE_BYTES:
                image.thumbnail((max(image.size) * 0.8,) * 2)
                image.save(encoded := io.BytesIO(), 'JPEG', comment=b'')
                jpeg = encoded.getvalue()
    except (OSError, Image.DecompressionBombError):
        return b''
    return jpeg
