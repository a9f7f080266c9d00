"""Scores the first tool that a model calls, when it is offered those of `ego3d mcp`."""

import json
from collections import Counter
from collections.abc import Collection, Iterable
from importlib.resources import files
from typing import Any

from pydantic import BaseModel

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, ModelError
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.mcp.server import INSTRUCTIONS, tools_offered
from ego3d_ros.models.vlm.backend import ContextOverflowError
from ego3d_ros.models.vlm.server_link import LONGEST_LINE, ServerLink

_NO_TOOL = 'none'
_CUT_SHORT = 'a reply that was cut short'
_REPLY_TOKENS = 300


class ToolQuestion(BaseModel):
    """What a person asks, and every tool that would be a right start."""

    question: str
    tools: tuple[str, ...]


def read_questions(name: str) -> list[ToolQuestion]:
    """Return one of the shipped sets."""
    lines = (files(__package__) / 'data' / f'tools_{name}.jsonl').read_bytes().splitlines()
    return [ToolQuestion.model_validate_json(line) for line in lines]


class ToolChooser:
    """A model on an OpenAI-compatible server, with the read-only tools."""

    def __init__(self, settings: VlmSettings, without: Collection[str]) -> None:
        self._link, self._model = ServerLink(settings), settings.vlm_model or 'default'
        declared = [(kind, kind.declaration()) for kind in tools_offered(allow_write=False)]
        names = [tool.name for _, tool in declared]
        if set(without) - set(names):
            raise InputError(f'give --without as one of: {", ".join(names)}')
        self._kinds = {tool.name: kind for kind, tool in declared if tool.name not in without}
        self._functions = [
            {'name': tool.name, 'description': tool.description, 'parameters': tool.input_schema}
            for _, tool in declared
            if tool.name not in without
        ]

    def first_call(self, question: str) -> tuple[str, bool]:
        """Return the tool's name, and whether its arguments have the right form."""
        request = {
            'model': self._model,
            'messages': [
                {'role': 'system', 'content': INSTRUCTIONS},
                {'role': 'user', 'content': question},
            ],
            'tools': [{'type': 'function', 'function': each} for each in self._functions],
            'parallel_tool_calls': False,
            'max_tokens': _REPLY_TOKENS,
            'temperature': 0,
        }
        path = f'{self._link.path}/chat/completions'
        try:
            with self._link.sent(path, request, Deadline()) as reply:
                body = reply.read(LONGEST_LINE)
        except ContextOverflowError:
            advice = "give the model's server a larger context, or add --without query"
            raise InputError(f'the tools do not fit: {advice}') from None
        try:
            choice = json.loads(body)['choices'][0]
            if not (calls := choice['message'].get('tool_calls')):
                return _CUT_SHORT if choice.get('finish_reason') == 'length' else _NO_TOOL, False
            name, arguments = str(calls[0]['function']['name']), calls[0]['function']['arguments']
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(f'{self._link.name} sent no chat completion') from None
        try:
            self._kinds[name].read(dict(json.loads(arguments or '{}')))
        except (InputError, ValueError, LookupError, TypeError):
            return name, False
        return name, True


def score_choices(questions: Iterable[ToolQuestion], chooser: ToolChooser) -> dict[str, Any]:
    """Count the right first calls, and list the others."""
    counts = Counter[str]()
    missed = {}
    for each in questions:
        name, is_valid = chooser.first_call(each.question)
        is_right = name in each.tools
        counts.update(
            questions=1,
            right=int(is_right),
            right_with_valid_arguments=int(is_right and is_valid),
            right_if_always_ask=int('ask' in each.tools),
            no_tool=int(name == _NO_TOOL),
            cut_short=int(name == _CUT_SHORT),
        )
        if not is_right:
            missed[each.question] = f'{name}, not {" or ".join(each.tools)}'
    return {**counts, 'missed': missed}
