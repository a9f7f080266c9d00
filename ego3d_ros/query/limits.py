"""What a question may be, checked before any work is done on it."""

import math

from ego3d_ros.core.answer import Question
from ego3d_ros.core.records import MAX_NAME_CHARS

MODES = ('auto', 'ego3d_vlm', 'egomas')
MAX_QUESTION_CHARACTERS = 2000
MAX_OPTION_CHARACTERS = 1000
MAX_OPTIONS = 26
MAX_AGENTS = 1000
MAX_QUERY_CHARACTERS = 100_000
MAX_QUERY_DEPTH = 24
MAX_QUERY_PARTS = 400


def what_is_wrong(question: Question) -> str:
    """Return a sentence that names the limit which a question breaks, or an empty string."""
    if len(question.text) > MAX_QUESTION_CHARACTERS:
        return (
            f'The question has {len(question.text)} characters; '
            f'the limit is {MAX_QUESTION_CHARACTERS}.'
        )
    if not question.query and not any(character.isalnum() for character in question.text):
        return f'The question is empty; it needs 1 to {MAX_QUESTION_CHARACTERS} characters of text.'
    if len(question.query) > MAX_QUERY_CHARACTERS:
        return f'The query is over the limit of {MAX_QUERY_CHARACTERS} characters.'
    if len(question.options) > MAX_OPTIONS:
        return f'There are {len(question.options)} options; the limit is {MAX_OPTIONS}.'
    if any(len(each) > MAX_OPTION_CHARACTERS or not each.strip() for each in question.options):
        return f'An option needs 1 to {MAX_OPTION_CHARACTERS} characters.'
    if len(question.agents) > MAX_AGENTS:
        return f'There are {len(question.agents)} agents; the limit is {MAX_AGENTS}.'
    names = (question.mode, question.reference_frame, *question.agents)
    if max(map(len, names)) > MAX_NAME_CHARS:
        return f'A mode, frame or agent name is over the limit of {MAX_NAME_CHARS} characters.'
    if question.mode and question.mode not in MODES:
        return f"The mode '{question.mode}' is unknown; use {', '.join(MODES)}."
    if question.timeout_s is not None and not 0 <= question.timeout_s < math.inf:
        return f'The timeout must be a positive number of seconds, not {question.timeout_s}.'
    start_ns, end_ns = question.start_ns, question.end_ns
    if start_ns is not None and end_ns is not None and start_ns > end_ns:
        return 'The time range ends before it starts.'
    return ''
