"""The tools that list the site map."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from ego3d_ros.mcp.reply import MOST_PICTURES, Reply, Row, page
from ego3d_ros.mcp.tool import PAGE_ROWS, Call, Name, Offset, Time, Tool, some, spot
from ego3d_ros.memory.site.entries import (
    ChangeEntry,
    ObjectEntry,
    change_to_json,
    object_to_json,
)

_Label = Annotated[Name, Field(description='Only this kind, with no colour: "truck".')]
_Place = Annotated[Name, Field(description='Only in this named place.')]
_PICTURED = MOST_PICTURES // 2
_BACKLOG = 'The site map is still taking in a backlog, so things may be missing.'


class GetInventory(Tool):
    """List the inventory: the objects and equipment that stand on the site, or in one place.

    It has what the robots remember, and no people. It also names the site's places.
    """

    label: _Label = ''
    place: _Place = ''
    state: Literal['present', 'gone', 'any'] = 'present'
    """Leave out for those that are present."""
    time: Time = ''
    """ISO 8601 or epoch seconds, for the site as it was then."""
    offset: Offset = 0

    def run(self, call: Call) -> Reply:
        """See `Tool`."""
        at_ns, memory = call.stamp_ns(self.time), call.backend.memory
        found = memory.objects(
            label=self.label,
            place=self.place,
            state=self.state,
            at_ns=at_ns,
            offset=self.offset,
            limit=PAGE_ROWS,
        )
        contents = memory.contents()
        then = '' if at_ns is None else f' at {call.when(at_ns)}'
        heading = f'Objects ({self.state}){then}: {found.total}. '
        if contents.span_ns is None:
            heading += 'The memory is empty, so this says nothing of the site; try find_nearby. '
        elif at_ns is not None and at_ns < contents.span_ns[0]:
            heading += f'The memory begins only at {call.when(contents.span_ns[0])}. '
        heading += f'Named places: {some(contents.places)}.'
        rows = (Row(_object(each, call), object_to_json(each)) for each in found.items)
        reply = page('objects', rows, self.offset, found.total, heading)
        return reply.not_final('' if found.is_whole else _BACKLOG)


class GetChanges(Tool):
    """List what has changed or is different on the site: what is new, missing or moved.

    The latest comes first, with before and after pictures.
    """

    since: Time = ''
    """ISO 8601 or epoch seconds. Leave out for all."""
    label: _Label = ''
    place: _Place = ''
    offset: Offset = 0

    def run(self, call: Call) -> Reply:
        """See `Tool`."""
        memory = call.backend.memory
        found = memory.changes(
            label=self.label,
            place=self.place,
            since_ns=call.stamp_ns(self.since),
            offset=self.offset,
            limit=PAGE_ROWS,
        )
        pictures = [
            (f'{side}: {each.id} {each.label} {each.kind}', jpeg)
            for each in found.items[:_PICTURED]
            for side, jpeg in zip(
                ('before', 'after'),
                memory.change_pictures(each.id, each.kind, each.latest_ns),
                strict=True,
            )
        ]
        heading = f'Changes: {found.total}.'
        if not found.total:
            heading += ' A change is known only once a robot has looked at a spot twice.'
        elif found.items[_PICTURED:]:
            heading += f' Only the first {_PICTURED} here have pictures; for the next ones, '
            heading += f'give offset={self.offset + _PICTURED}.'
        rows = (Row(_change(each, call), change_to_json(each)) for each in found.items)
        reply = replace(page('changes', rows, self.offset, found.total, heading), pictures=pictures)
        return reply.not_final('' if found.is_whole else _BACKLOG)


def _object(entry: ObjectEntry, call: Call) -> str:
    gone = f', found gone {call.when(entry.gone_ns)}' if entry.gone_ns else ''
    where = spot(entry.position, entry.frame, entry.place)
    seen = call.when(entry.last_seen_ns)
    return f'{entry.id}: {entry.colour} {entry.label} at {where}; last seen {seen}{gone}'


def _change(entry: ChangeEntry, call: Call) -> str:
    where = f'at {spot(entry.position, entry.frame, entry.place)}'
    if entry.from_position:
        where = f'from {spot(entry.from_position, entry.frame, entry.from_place)}; now {where}'
    span = f'between {call.when(entry.earliest_ns)} and {call.when(entry.latest_ns)}'
    return f'{entry.id}: {entry.colour} {entry.label} {entry.kind} {where}; {span}'
