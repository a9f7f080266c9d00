"""Puts clauses and their occurrences into words."""

from ego3d_ros.core.records import Activity, Sighting
from ego3d_ros.memory.sentences import counted
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.history.plans import Clause
from ego3d_ros.query.nouns import singular
from ego3d_ros.query.sources.rows import Occurrence, Piece

_QUOTE_CHARS = 240


def quoted(text: str) -> str:
    """Return a record's words on one line, in quotes, cut short if they are long."""
    text = ' '.join(text.split())
    return f'"{text[:_QUOTE_CHARS]}{"..." if text[_QUOTE_CHARS:] else ""}"'


def gerund(clause: Clause) -> str:
    """Return a clause without its subject, as in "seeing a red truck at gate"."""
    thing = counted(1, singular(clause.thing)) if clause.thing else 'anything'
    at = f' at {clause.place}' if clause.place else ''
    place = clause.place or ' '.join(clause.words) or 'a named place'
    edge = {'start': 'starting ', 'end': 'finishing '}.get(clause.edge, '')
    activity = {'stopped': 'standing still', 'speech': 'speaking'}.get(
        clause.activity, clause.activity
    )
    return {
        'see': f'seeing {thing}{at}',
        'stop_for': f'stopping for {thing}{at}',
        'visit': {'start': 'reaching', 'end': 'leaving', '': 'being at'}[clause.edge] + f' {place}',
        'activity': f'{edge}{activity}{at}',
        'text': f'"{clause.phrase}"',
        'any': 'doing anything',
    }[clause.kind] + (' at the same time' if clause.joint == 'together' else '')


def told(clause: Clause, occurrence: Occurrence, piece: Piece, when: str) -> str:
    """Return a sentence about one occurrence, with its agent, place and time."""
    record = piece.record
    at = f' at {piece.place}' if piece.place else ''
    if piece.quote:
        by = f', about {piece.agent}' if piece.agent != record.agent else ''
        return f'{record.agent} recorded{at}, {when}{by}: {quoted(piece.quote)}'
    if isinstance(record, Sighting):
        did = f'saw {counted(1, f"{record.colour} {record.label}".strip())}{at}'
    elif isinstance(record, Activity) and clause.kind == 'stop_for':
        did = f'stopped for {counted(1, record.value)}{at}'
    elif isinstance(record, Activity) and record.label == 'speech':
        did = f'said {quoted(record.text)}{at}'
    elif isinstance(record, Activity):
        did = {'start': 'began', 'end': 'finished', '': 'was'}[clause.edge]
        did += f' {"standing still" if record.label == "stopped" else record.label}{at}'
    elif piece.place:
        did = {'start': 'reached', 'end': 'left', '': 'was at'}[clause.edge] + f' {piece.place}'
    else:
        did = 'was outside the named places'
    return f'{occurrence.agent} {did}, {when}.'


def told_whole(calendar: Calendar, clause: Clause, occurrence: Occurrence) -> str:
    """Return a sentence about an occurrence, from its start to its end."""
    brief = occurrence.end_ns - occurrence.start_ns < 2
    when = (
        f'at {calendar.say(occurrence.start_ns)}' if brief else calendar.say_span(occurrence.span)
    )
    return told(clause, occurrence, occurrence.pieces[0], when)


def times(count: int) -> str:
    """Return "once", "twice" or "3 times"."""
    return {1: 'once', 2: 'twice'}.get(count, f'{count} times')
