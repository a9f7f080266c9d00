"""Pictures and prompts as messages."""

import json
from array import array

import ego3d_ros.msg as msg
import ego3d_ros.srv as srv
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.vlm import Picture, Prompt


def picture_to_msg(picture: Picture) -> msg.Picture:
    """Convert a picture."""
    return msg.Picture(label=picture.label, jpeg=array('B', picture.jpeg))


def picture_from_msg(message: msg.Picture) -> Picture:
    """Return the picture."""
    return Picture(message.label, bytes(message.jpeg))


def prompt_to_msg(prompt: Prompt, request_id: str, timeout_s: float) -> srv.Generate.Request:
    """Convert a prompt."""
    return srv.Generate.Request(
        id=request_id,
        text=prompt.text,
        instruction=prompt.instruction,
        pictures=[picture_to_msg(picture) for picture in prompt.pictures],
        context=list(prompt.context),
        schema_json='' if prompt.schema is None else json.dumps(dict(prompt.schema)),
        choices=list(prompt.choices),
        max_tokens=prompt.max_tokens,
        needs_judgement=prompt.needs_judgement,
        as_published=prompt.as_published,
        background=prompt.priority == 'background',
        agent=prompt.agent,
        timeout=timeout_s,
    )


def prompt_from_msg(request: srv.Generate.Request) -> Prompt:
    """Return the prompt, or raise `InputError` if its schema is not JSON."""
    try:
        schema = json.loads(request.schema_json) if request.schema_json else None
    except ValueError as error:
        raise InputError(f'schema_json is not JSON: {error}') from None
    return Prompt(
        text=request.text,
        instruction=request.instruction,
        pictures=tuple(map(picture_from_msg, request.pictures)),
        context=tuple(request.context),
        schema=schema,
        choices=tuple(request.choices),
        max_tokens=request.max_tokens or Prompt.max_tokens,
        needs_judgement=request.needs_judgement,
        as_published=request.as_published,
        priority='background' if request.background else 'question',
        agent=request.agent,
    )
