"""Asks the VLM for an answer, and passes on what was cut from the prompt or from the reply."""

from collections.abc import Callable
from dataclasses import replace

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.vlm import Prompt, Reply
from ego3d_ros.query.context import Context
from ego3d_ros.query.options import choose_text, lettered, letters, strip_letters
from ego3d_ros.query.progress import drafting


def generate(
    context: Context, prompt: Prompt, draft_of: Callable[[str], str] | None = None
) -> Reply:
    """Return the reply, having warned of what the model did not read, or did not get to say."""
    assert context.vlm is not None
    reply = context.vlm.generate(prompt, context.deadline, drafting(draft_of) if draft_of else None)
    for notice in reply.warnings:
        context.notices.warn(notice.code, notice.text)
    if reply.is_cut:
        text = 'The VLM ran out of tokens, and what it had not finished is left out.'
        context.notices.warn(NoticeCode.VLM_REPLY_CUT, text)
    return reply


def generate_answer(
    context: Context, prompt: Prompt, draft_of: Callable[[str], str]
) -> tuple[Reply, int | None]:
    """Return the VLM's reply, or with options the one that it chose and its index."""
    options = context.query.options
    if not options:
        return generate(context, prompt, draft_of), None
    text = f'{prompt.text}\n{lettered(options)}\nAnswer with the letter only.'
    choices = letters(len(options))
    reply = generate(context, replace(prompt, text=text, choices=choices))
    choice = (
        choices.index(reply.text) if reply.text in choices else choose_text(options, reply.text)
    )
    return (reply, None) if choice is None else (Reply(strip_letters(options)[choice]), choice)
