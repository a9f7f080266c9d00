"""Prints an answer for a person or as JSON."""

import json
import textwrap
from collections.abc import Sequence
from datetime import datetime, tzinfo

from rich.text import Text

from ego3d_ros.cli.printing import PrintableConsole, say
from ego3d_ros.core.answer import Answer, Evidence
from ego3d_ros.core.answer_json import answer_to_json
from ego3d_ros.core.pose import StampedPose
from ego3d_ros.core.stamps import to_seconds

_MOST_ROWS = 8


def print_answer(
    answer: Answer, options: Sequence[str], zone: tzinfo, *, as_json: bool = False
) -> None:
    """Print the sentence, and under it the choice, the pose, the evidence and the warnings."""
    if as_json:
        say(json.dumps(answer_to_json(answer), indent=2))
        return
    console = PrintableConsole()
    console.print(Text(answer.text, style='bold'))
    rows = [('status', ', by '.join(filter(None, (answer.status, answer.method))))]
    if answer.choice is not None:
        rows.append(('choice', options[answer.choice]))
    if answer.pose:
        rows.append(('pose', _place(answer.pose)))
    for name, items in (('evidence', answer.evidence), ('candidate', answer.candidates)):
        for item in items[:_MOST_ROWS]:
            rows.append((name, _evidence(item, zone)))
            if item.bag:
                rows.append(('', item.bag.command))
        if len(items) > _MOST_ROWS:
            rows.append((name, f'and {len(items) - _MOST_ROWS} more; --json lists them'))
    rows += [('warning', notice.text) for notice in answer.warnings]
    for name, value in rows:
        style = 'yellow' if name == 'warning' else 'dim'
        console.print(Text.assemble((f'  {name:<10}', style), value))


def _place(stamped: StampedPose) -> str:
    x, y, z = stamped.pose.position
    return f'({x:.1f}, {y:.1f}, {z:.1f}) in {stamped.frame_id}'


def _evidence(item: Evidence, zone: tzinfo) -> str:
    when = datetime.fromtimestamp(to_seconds(item.time_ns), zone)
    what = textwrap.shorten(item.text, 100, placeholder='...')
    where = f' at {item.place or _place(item.pose)}' if item.pose else ''
    where = '' if what.endswith(where) else where
    return f'{what}{where} [{item.agent}, {item.kind} {item.id}, {when:%Y-%m-%d %H:%M:%S}]'
