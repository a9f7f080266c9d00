"""The tools of `--allow-write`. None takes anything out of a memory, or replaces anything in it."""

from pydantic import Field

from ego3d_ros.backend.edits import add_note, add_place
from ego3d_ros.mcp.reply import Reply, clip, clipped
from ego3d_ros.mcp.states import alert_row
from ego3d_ros.mcp.tool import Call, Name, Robot, Sentence, Tool
from ego3d_ros.memory.place_editor import MAX_CORNERS


class AddNote(Tool):
    """Write a note into a robot's memory, where ask will find it. It cannot be taken back."""

    effect = 'adds'

    text: Sentence
    robot: Robot = ''

    def run(self, call: Call) -> Reply:
        """See `Tool`."""
        return _done(add_note(call.backend, self.text, call.robot(self.robot)))


class NamePlace(Tool):
    """Give a new name to the spot where the robot stands, or to an outline."""

    effect = 'adds'

    name: Name
    outline: tuple[tuple[float, float], ...] = Field((), max_length=MAX_CORNERS)
    """Corners as [x, y] in metres, in order. Leave out for the robot's spot."""
    map_id: Name = ''
    """The outline's site. Leave out unless there are several."""

    def run(self, call: Call) -> Reply:
        """See `Tool`."""
        return _done(add_place(call.backend, self.name, self.outline, ('', self.map_id, '')))


class AddWatch(Tool):
    """Keep checking a yes-or-no question, and raise an alert when its answer changes.

    Read the alerts with get_watches.
    """

    effect = 'adds'
    awaits_recording = False  # It is to see as much of it as it can.

    question: Sentence
    """Such as "Is there a person within 2 m?"."""

    def run(self, call: Call) -> Reply:
        """See `Tool`."""
        row = alert_row(call.backend.watch(self.question), call)
        return Reply([f'Watching. {row.line}'], clipped(row.fields))


class RemoveWatch(Tool):
    """Stop a watch."""

    effect = 'removes'
    awaits_recording = False

    id: Name
    """From get_watches."""

    def run(self, call: Call) -> Reply:
        """See `Tool`."""
        call.backend.unwatch(self.id)
        return _done(f'No longer watching {self.id}.')


def _done(text: str) -> Reply:
    return Reply([text], {'text': clip(text, 2000)})
