"""The tools that put a question or a query to the reasoner."""

from collections.abc import Sequence
from typing import Any

from mcp import types

from ego3d_ros.core.answer import Answer, Evidence, Question
from ego3d_ros.core.answer_json import answer_to_json
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.place_names import place_named_by
from ego3d_ros.mcp.reply import Reply, Row, clip, clipped, fitting
from ego3d_ros.mcp.schemas import query_definitions
from ego3d_ros.mcp.tool import Call, Sentence, Tool, spot
from ego3d_ros.pipeline.query_text import query_to_text
from ego3d_ros.query.ir_json import read_query

_SHARES = {'warnings': 0.2, 'candidates': 0.25, 'evidence': 0.7}
_TEXT_BYTES, _PLAN_BYTES = 4000, 6000
_SHORT_PLAN_CHARS = 250
_LINES_OF_EACH = 6
_PICTURES = 3
_FOR_MORE = ' Ask more narrowly, or list things with find_nearby (in sight) or get_inventory.'


class Ask(Tool):
    """Answer a question in plain English by measuring. Use it unless another tool fits exactly.

    For how far, how big, how fast, which way, how many; for when a thing was seen, where a robot
    went and what it did; and for notes. Follow-ups work: "How far is it?".
    "Go to the truck" only returns a goal pose: nothing moves.
    """

    question: Sentence

    def run(self, call: Call) -> Reply:
        """See `Tool`."""
        if place_named_by(self.question):
            text = 'That would name a place, and ask only reads. Nothing was named. Use the tool '
            text += 'name_place; if there is none, the server was started without --allow-write.'
            return _reply(Answer(status='unsupported', text=text), call)
        # A robot of another release may know more such sentences, but none with this mark.
        question = Question(text=self.question + '?' * ('?' not in self.question))
        return _reply(call.backend.ask(call.conversation.in_context(question)), call)


class Query(Tool):
    """Run a typed query. Use it only if ask did not understand, or to vary an answer's plan_json.

    Numbers are SI, and the past needs a time. Example: {"op": "count", "subject": {"noun": "car",
    "colour": "red"}}
    """

    query: dict[str, Any] | str

    @classmethod
    def declaration(cls) -> types.Tool:
        """See `Tool`. A query as text is taken too, since that is how `plan_json` comes."""
        tool, definitions = super().declaration(), query_definitions()
        # Some clients send text for an argument whose type they do not see.
        tool.input_schema['properties']['query'] = {'type': 'object', '$ref': '#/$defs/Query'}
        tool.input_schema['$defs'] = definitions
        return tool

    def run(self, call: Call) -> Reply:
        """See `Tool`."""
        text = query_to_text(self.query)
        try:
            read_query(text, call.zone)
        except InputError as error:
            cause = str(error).replace('`ego3d schema`', "this tool's schema")
            raise InputError(f'{cause}; correct it, or use ask') from None
        return _reply(call.backend.ask(Question(query=text)), call)


def _reply(answer: Answer, call: Call) -> Reply:
    fields = answer_to_json(call.conversation.note(answer))
    fields |= {'text': clip(answer.text, _TEXT_BYTES), 'pose': clipped(fields['pose'])}
    if clip(answer.plan_json, _PLAN_BYTES) != answer.plan_json:
        fields |= {'plan_json': '', 'plan_json_omitted': 1}
    lines = [answer.text, f'Status: {answer.status}.']
    if pose := answer.pose:
        where = spot(pose.pose.position, pose.frame_id)
        lines.append(f'Pose: {where}, yaw {pose.pose.yaw_rad:.2f} rad.')
    if 0 < len(answer.plan_json) <= _SHORT_PLAN_CHARS:
        lines.append(f'Understood as: {answer.plan_json}')
    if call.handle:
        fields['conversation'] = call.handle
        lines.append(f'For a follow-up, give conversation="{call.handle}".')
    for each in (*fields['evidence'], *fields['candidates']):
        each['thumbnail'] = None
    said = {
        'warnings': (f'Warning: {each.text}' for each in answer.warnings),
        'candidates': (f'Could mean: {_line(each, call)}' for each in answer.candidates),
        'evidence': (f'Evidence: {_line(each, call)}' for each in answer.evidence),
    }
    for name, share in _SHARES.items():
        total, rows = len(fields[name]), fitting(map(Row, said[name], fields[name]), share)
        fields[name] = [row.fields for row in rows]
        if total > len(rows):
            fields[f'{name}_omitted'] = total - len(rows)
        lines += [row.line for row in rows[:_LINES_OF_EACH]]
        if more := total - len(rows[:_LINES_OF_EACH]):
            lines.append(f'And {more} more.' + _FOR_MORE * (name != 'warnings'))
    return Reply(lines, fields, _pictures((*answer.evidence, *answer.candidates), call))


def _line(item: Evidence, call: Call) -> str:
    where = spot(item.pose.pose.position, item.pose.frame_id, item.place) if item.pose else ''
    about = filter(None, (item.agent, call.when(item.time_ns), where or item.place))
    replay = f' To see it: {item.bag.command}' if item.bag else ''
    return f'[{"; ".join(about)}] "{clip(item.text, 300)}"{replay}'


def _pictures(items: Sequence[Evidence], call: Call) -> list[tuple[str, bytes]]:
    firsts: dict[bytes, Evidence] = {}
    for item in items:
        if item.thumbnail and len(firsts) < _PICTURES:
            firsts.setdefault(item.thumbnail, item)
    return [
        (f'{item.kind} {item.id}, by {item.agent}, {call.when(item.time_ns)}', jpeg)
        for jpeg, item in firsts.items()
    ]
