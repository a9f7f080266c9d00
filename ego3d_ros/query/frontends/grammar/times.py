"""Reads "yesterday afternoon", "in the last 10 minutes" and "between 2 and 3 pm on day 3".

A moment is any run of a day, a part of a day and a time of day. A phrase is a moment after a
preposition, two moments in a range, or a length of time counted back from now.
"""

import re
from dataclasses import dataclass, replace
from datetime import date, time, timedelta

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.tokens import NUMBER_WORDS

_WEEKDAYS = 'monday tuesday wednesday thursday friday saturday sunday'.split()  # noqa: SIM905
_MONTHS = (  # noqa: SIM905
    'january february march april may june july august september october november december'
).split()
_ORDINALS = 'first second third fourth fifth sixth seventh eighth ninth tenth'.split()  # noqa: SIM905
_AMOUNTS: dict[str, float] = {
    **NUMBER_WORDS, 'forty five': 45, 'forty-five': 45, 'half an': 0.5, 'half a': 0.5, 'half': 0.5,
    'quarter of an': 0.25, 'a couple of': 2, 'couple of': 2, 'a few': 5, 'few': 5, 'an': 1, 'a': 1,
}  # fmt: skip
_UNIT_S = {'s': 1, 'm': 60, 'h': 3600, 'd': 86_400, 'w': 604_800}
_PART_HOURS = {
    'morning': (0, 12), 'afternoon': (12, 18), 'evening': (18, 24), 'night': (18, 30),
    'tonight': (18, 30),
}  # fmt: skip

TIME_WORDS = frozenset({*_WEEKDAYS, *_PART_HOURS, 'yesterday', 'today', 'minutes', 'hours'})

_AMOUNT = r'(?:\d{1,6}(?:\.\d+)?|' + '|'.join(sorted(_AMOUNTS, key=len, reverse=True)) + ')'
_UNIT = r'(?:seconds?|secs?|minutes?|mins?|hours?|hrs?|days?|weeks?|(?<=[\d ])[sh])\b'
_MONTH = '(?:' + '|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS) + ')'
_NTH = r'\d{1,2}(?:st|nd|rd|th)?'
_DAY = (
    r'(?:(?:the )?day before yesterday|yesterday|today|\d{4}[-/]\d\d?[-/]\d\d?(?:t(?=\d))?'
    rf'|day ?(?:\d{{1,4}}|{"|".join(NUMBER_WORDS)})\b|{_AMOUNT} days? ago'
    rf'|the (?:{"|".join(_ORDINALS)}|final|\d+(?:st|nd|rd|th)) day(?! (?:they|we|it|that)\b)'
    r'|(?<=on )the last day'
    rf'|(?:last |this )?(?:{"|".join(_WEEKDAYS)})'
    rf'|(?:(?:the )?{_NTH} (?:of )?{_MONTH}|{_MONTH} {_NTH})\b(?:,? \d{{4}})?)'
)
_PHRASE_END = (
    r'(?= ?(?:$|[,?.]|(?:on|of|at|in|and|or|to|by|until|when|while|before|after|who|what|where'
    r'|which|how|did|was|yesterday|today)\b))'
)
_PART = (
    r'(?:this (?:morning|afternoon|evening)|last (?:night|evening)|tonight'
    rf'|(?:(?<=in )|(?<=during ))the (?:morning|afternoon|evening|night){_PHRASE_END}|at night)'
)
_BARE_PART = r'(?:morning|afternoon|evening|night)'
_HALF = r'[ap]\.?m\b\.?'
_CLOCK = (
    rf"(?:\d\d?(?::\d\d){{1,2}}(?: ?{_HALF}|z)?|\d\d?(?:\.\d\d)? ?{_HALF}|\d\d? o'?clock"
    r'|noon|midday|midnight'
    rf'|(?:(?<=\bat )|(?<=since )|(?<=fore )|(?<=after ))\d\d?(?![.,]\d){_PHRASE_END})'
)
_ATOM = f'(?:{_DAY}(?: {_BARE_PART})?|{_PART}|{_CLOCK})'
_MOMENT = rf'{_ATOM}(?:,? ?(?:(?:on|at|in|of) )?{_ATOM}){{0,2}}(?![\w\'])'
_RANGE = re.compile(
    rf'\b(?:(?:between|from) (?P<a>{_MOMENT}|\d\d?) and |(?:from |between )?(?P<b>{_MOMENT}|\d\d?)'
    r'(?: to | until | till | through | ?(?<!\d{4})(?<!\d-\d\d)(?<!\d-\d)[-\u2013] ?))'
    rf'(?P<end>{_MOMENT}|(?<=\d and )\d\d?{_PHRASE_END})'
)
_SINGLE = re.compile(
    r'\b(?:(?P<how>before|prior to|earlier than|after|later than|since|until|till|up to|by'
    r'|at around|at about|around|about|at|on|in|during|throughout|earlier|so far) )?'
    rf'(?P<moment>{_MOMENT})'
)
_ROLLING = re.compile(
    r'\b(?:(?:in|within|during|over|for) )?(?:the )?(?:last|past|previous) '
    rf'(?:(?P<amount>{_AMOUNT})[ -]?)?(?P<unit>{_UNIT})(?<!on the last day)'
)
_AGO = re.compile(
    r'\b(?:(?P<how>more than|over|before|until|less than|since|after|about|around) )?'
    rf'(?P<amount>{_AMOUNT}) ?(?P<unit>(?!days?\b){_UNIT}) ago\b'
)
_WEEK = re.compile(r'\b(?:(?:in|during) )?(?<!the )(?P<which>this|last) week\b')
_LATELY = re.compile(r'\b(?:just now|a moment ago|(?<!most )(?<!more )recently|lately)\b')
_DATED = re.compile(rf'\b(?:{_DAY}|tonight|since|(?:this|last) {_BARE_PART})')
_LATELY_NS = to_ns(600)
_BEFORE = ('before', 'prior to', 'earlier than', 'more than', 'over')
_UNTIL = ('until', 'till', 'up to', 'by')
_AFTER = ('after', 'later than')


@dataclass(frozen=True)
class _Moment:
    """`length_s` is how exactly the clock was given: an hour for "6 pm", a minute for "6:05"."""

    day: date | None = None
    hours: tuple[int, int] | None = None
    clock: time | None = None
    length_s: int = 0


def mark_times(text: str, calendar: Calendar) -> tuple[str, tuple[Span, ...]]:
    """Replace each time phrase of lower-case `text` by `TIME0`, `TIME1`..., and return their spans.

    Raises:
        InputError: A date or a time of day does not exist.
    """
    spans: list[Span] = []

    def mark(span: Span) -> str:
        spans.append(span)
        return f' TIME{len(spans) - 1} '

    text = _WEEK.sub(lambda found: mark(_week(found, calendar)), text)
    text = _ROLLING.sub(lambda found: mark(_rolling(found, calendar)), text)
    text = _AGO.sub(lambda found: mark(_ago(found, calendar)), text)
    text = _LATELY.sub(lambda _: mark(Span(calendar.now_ns - _LATELY_NS, ALWAYS.end_ns)), text)
    # "On day 2, who charged after 3 pm?" means 3 pm of that day.
    named = re.search(rf'(?<!since )(?<!after )(?<!before )\b{_DAY}', text)
    day = _day(named[0], calendar) if named else None
    text = _RANGE.sub(lambda found: mark(_range(found, calendar, day)), text)
    text = _SINGLE.sub(lambda found: mark(_single(found, calendar, day)), text)
    return text, tuple(spans)


def names_a_day(text: str) -> bool:
    """Whether lower-case `text` says on which day, rather than only at what time of one."""
    dated = (_WEEK, _ROLLING, _AGO, _LATELY, _DATED)
    return any(pattern.search(text) for pattern in dated)


def option_span(option: str, calendar: Calendar, day: date) -> Span | None:
    """Read an option that is only a time, such as "6 PM" for that hour. `day` is the default."""
    text = option.lower().strip(' .')
    if found := _RANGE.fullmatch(text):
        return _range(found, calendar, day)
    if found := _SINGLE.fullmatch(text):
        if found['how'] in (*_BEFORE, *_UNTIL, *_AFTER):
            return _single(found, calendar, day)
        return _extent(_moment(found['moment'], calendar), calendar, day)
    found = _AGO.fullmatch(text)
    return _ago(found, calendar) if found else None


def _amount(word: str | None) -> float:
    return 1.0 if word is None else float(_AMOUNTS.get(word, word))


def _length_ns(found: re.Match[str]) -> int:
    return to_ns(_amount(found['amount']) * _UNIT_S[found['unit'][0]])


def _rolling(found: re.Match[str], calendar: Calendar) -> Span:
    return Span(calendar.now_ns - _length_ns(found), ALWAYS.end_ns)


def _ago(found: re.Match[str], calendar: Calendar) -> Span:
    then_ns = calendar.now_ns - _length_ns(found)
    if found['how'] in (*_BEFORE, *_UNTIL):
        return Span(ALWAYS.start_ns, then_ns)
    if found['how'] in ('less than', 'since', 'after'):
        return Span(then_ns, ALWAYS.end_ns)
    return Span(then_ns, then_ns + 1).widened(_length_ns(found) // 10)


def _week(found: re.Match[str], calendar: Calendar) -> Span:
    back = calendar.today.weekday() + 7 * (found['which'] == 'last')
    monday = calendar.today - timedelta(days=back)
    return calendar.hours(monday, 0, 7 * 24)


def _day(text: str, calendar: Calendar) -> date:
    today = calendar.today
    back = {'today': 0, 'yesterday': 1, 'day before yesterday': 2}.get(text.removeprefix('the '))
    words = text.split()
    if back is None and words[-1] == 'ago':
        back = min(round(_amount(' '.join(words[:-2]))), 36_500)
    if words[-1] in _WEEKDAYS:
        back = (today.weekday() - _WEEKDAYS.index(words[-1])) % 7 or 7 * (words[0] == 'last')
    if back is not None:
        return today - timedelta(days=back)
    if text.startswith('day'):
        return calendar.first_day + timedelta(days=_amount(text[3:].strip()) - 1)
    if words[-1] != 'day':
        return _date(text, today)
    if words[1] in ('last', 'final'):
        return today
    nth = _ORDINALS.index(words[1]) + 1 if words[1] in _ORDINALS else int(words[1][:-2])
    return calendar.first_day + timedelta(days=min(nth, 36_500) - 1)


def _date(text: str, today: date) -> date:
    numbers = [int(digits) for digits in re.findall(r'\d+', text)]
    name = re.search(_MONTH, text)
    try:
        if name is None:
            return date(*numbers)
        month = [month[:3] for month in _MONTHS].index(name[0][:3]) + 1
        latest_year = today.year - ((month, numbers[0]) > (today.month, today.day))
        return date(numbers[1] if numbers[1:] else latest_year, month, numbers[0])
    except ValueError:
        raise InputError(f'there is no such date as "{text}"') from None


def _moment(text: str, calendar: Calendar) -> _Moment:
    moment = _Moment()
    if found := re.search(_DAY, text):
        moment = _Moment(_day(found[0], calendar))
        text = text.replace(found[0], ' ')
    if found := re.search(rf'\b(?:(this|last) )?(tonight|{_BARE_PART})', text):
        which = 'this' if found[2] == 'tonight' else found[1]
        day = calendar.today - timedelta(days=which == 'last') if which else moment.day
        moment = _Moment(day, _PART_HOURS[found[2]])
    if found := re.search(r'\b(noon|midday|midnight)', text):
        return replace(moment, clock=time(0 if found[0] == 'midnight' else 12), length_s=3600)
    fields = [int(digits) for digits in re.findall(r'\d+', text)]
    if not fields:
        return moment
    half = re.search(_HALF, text)
    hour, minute, second = (*fields, 0, 0)[:3]
    if hour > 24 or minute > 59 or second > 59:
        raise InputError(f'there is no such time as "{text.strip()}"')
    if hour <= 12 and (half or moment.hours):
        late = half[0][0] == 'p' if half else moment.hours != _PART_HOURS['morning']
        hour = hour % 12 + 12 * late
    return replace(moment, clock=time(hour % 24, minute, second), length_s=60 ** (3 - len(fields)))


def _extent(moment: _Moment, calendar: Calendar, day: date | None) -> Span:
    """Return all that a moment covers. With no day, it is the latest such that has begun."""
    day = moment.day or day
    if day is None:
        span = _extent(moment, calendar, calendar.today)
        if span.start_ns <= calendar.now_ns:
            return span
        day = calendar.today - timedelta(days=1)
    if moment.clock is None:
        return calendar.hours(day, *(moment.hours or (0, 24)))
    start_ns = calendar.stamp_ns(day, moment.clock)
    return Span(start_ns, start_ns + to_ns(moment.length_s))


def _range(found: re.Match[str], calendar: Calendar, day: date | None) -> Span:
    first, last = found['a'] or found['b'], found['end']
    end = _moment(last, calendar)
    start = _moment(first, calendar)
    if start.clock and end.clock and not re.search(_HALF, first) and start.clock.hour < 12:
        later = start.clock.replace(hour=start.clock.hour + 12)
        if later < end.clock and (re.search(_HALF, last) or end.hours):
            start = replace(start, clock=later)  # "between 2 and 3 pm"
    start_ns = _extent(start, calendar, end.day or day).start_ns
    start_day = calendar.day_of(start_ns)
    until = _extent(end, calendar, start_day)
    if end.clock is None:
        return Span(start_ns, until.end_ns)
    if until.start_ns <= start_ns:  # Over midnight.
        until = _extent(replace(end, day=None), calendar, start_day + timedelta(days=1))
    return Span(start_ns, until.start_ns)


def _single(found: re.Match[str], calendar: Calendar, day: date | None) -> Span:
    how, moment = found['how'] or '', _moment(found['moment'], calendar)
    if how in (*_BEFORE, *_UNTIL):
        day = day or calendar.today
    span = _extent(moment, calendar, day)
    if how == 'since':
        return Span(span.start_ns, ALWAYS.end_ns)
    if moment.clock is None:
        if how in _AFTER:
            return Span(span.end_ns, ALWAYS.end_ns)
        if how in (*_BEFORE, *_UNTIL):
            return Span(ALWAYS.start_ns, span.start_ns if how in _BEFORE else span.end_ns)
        return span
    whole_day = calendar.hours(calendar.day_of(span.start_ns), 0, 24)
    if how in _AFTER:
        return Span(span.start_ns, whole_day.end_ns)
    if how in (*_BEFORE, *_UNTIL):
        at_midnight = span.start_ns == whole_day.start_ns
        return whole_day if at_midnight else Span(whole_day.start_ns, span.start_ns)
    instant = Span(span.start_ns, span.start_ns + 1)
    if how.endswith(('around', 'about')):
        return instant.widened(to_ns(900 if moment.length_s == 3600 else 300))
    return instant.widened(to_ns(300)) if moment.length_s == 3600 else span
