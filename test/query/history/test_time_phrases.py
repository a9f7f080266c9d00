from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon

BERLIN = ZoneInfo('Europe/Berlin')


def at(text):
    return int(datetime.fromisoformat(f'2026-03-{text}').replace(tzinfo=BERLIN).timestamp()) * 10**9


# Monday the 30th. The clocks went forward on the 29th.
CALENDAR = Calendar(BERLIN, at('30 16:00'), at('25 09:00'))


def read(text, *options):
    return Parser(Lexicon(calendar=CALENDAR)).question(text, options)


def span_of(text):
    reading = read(f'who saw the truck {text}?')
    assert reading.is_understood
    return reading.query.subject.time.span


@pytest.mark.parametrize(
    ('text', 'start', 'end'),
    [
        ('today', '30 00:00', '31 00:00'),
        ('yesterday', '29 00:00', '30 00:00'),
        ('the day before yesterday', '28 00:00', '29 00:00'),
        ('three days ago', '27 00:00', '28 00:00'),
        ('on day 3', '27 00:00', '28 00:00'),
        ('on day3', '27 00:00', '28 00:00'),
        ('on the second day', '26 00:00', '27 00:00'),
        ('on friday', '27 00:00', '28 00:00'),
        ('last monday', '23 00:00', '24 00:00'),
        ('on 2026-03-26', '26 00:00', '27 00:00'),
        ('on march 26th', '26 00:00', '27 00:00'),
        ('on the 26th of march 2026', '26 00:00', '27 00:00'),
        ('last week', '23 00:00', '30 00:00'),
        ('this morning', '30 00:00', '30 12:00'),
        ('yesterday afternoon', '29 12:00', '29 18:00'),
        ('in the evening on day 2', '26 18:00', '27 00:00'),
        ('last night', '29 18:00', '30 06:00'),
        ('in the last 10 minutes', '30 15:50', None),
        ('over the past half hour', '30 15:30', None),
        ('within the last two hours', '30 14:00', None),
        ('in the last 90s', '30 15:58:30', None),
        ('20 minutes ago', '30 15:38', '30 15:42:00'),
        ('more than an hour ago', None, '30 15:00'),
        ('since 9:30', '30 09:30', None),
        ('since yesterday', '29 00:00', None),
        ('before day 2', None, '26 00:00'),
        ('after day 2', '27 00:00', None),
        ('before 1pm on day 2', '26 00:00', '26 13:00'),
        ('on day 2, after 6 p.m.', '26 18:00', '27 00:00'),
        ('at quarter past nine', '30 09:15', '30 09:16'),
        ('at ten to 3 pm', '30 14:50', '30 14:51'),
        ('at 12:05 utc', '30 14:05', '30 14:06'),
        ('at 14:05', '30 14:05', '30 14:06'),
        ('at 17:05', '29 17:05', '29 17:06'),
        ('at 2026-03-26t14:05:07', '26 14:05:07', '26 14:05:08'),
        ('between 2 and 3 pm', '30 14:00', '30 15:00'),
        ('between 11 and 1 pm yesterday', '29 11:00', '29 13:00'),
        ('from 10:00 to 10:30 on day 1', '25 10:00', '25 10:30'),
        ('between 23:00 and 01:00 on day 1', '25 23:00', '26 01:00'),
        ('between day 2 and day 3', '26 00:00', '28 00:00'),
        ('from 2026-03-26 to 2026-03-27', '26 00:00', '28 00:00'),
    ],
)
def test_phrases(text, start, end):
    span = span_of(text)
    assert span.start_ns == (at(start) if start else ALWAYS.start_ns)
    assert abs(span.end_ns - (at(end) if end else ALWAYS.end_ns)) <= 1


def test_a_day_is_23_hours_when_the_clocks_go_forward():
    span = span_of('yesterday')
    assert span.end_ns - span.start_ns == 23 * 3600 * 10**9


@pytest.mark.parametrize('text', ['on 31 april', 'at 25:00', 'at 10:61', 'on 9999-01-01'])
def test_a_time_that_does_not_exist_is_refused(text):
    with pytest.raises(InputError):
        span_of(text)


def test_an_option_lasts_as_long_as_it_is_exact():
    query = read('When did anyone see a van on day 2?', '6 PM', '6:30 PM - 6:35 PM', 'never').query
    assert [each.span for each in query.among] == [
        Span(at('26 18:00'), at('26 19:00')),
        Span(at('26 18:30'), at('26 18:35')),
        Span(0, 0),
    ]


def test_an_unknown_zone_is_named():
    with pytest.raises(InputError, match='time_zone'):
        HistorySettings.parse({'time_zone': 'Mars/Olympus'})
