"""Times as people and programs write them: dates, or seconds since the epoch."""

import re
from datetime import datetime, timedelta, timezone, tzinfo

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.stamps import MAX_STAMP_NS, NS_PER_S, to_ns

# Python 3.10's own parser takes neither `Z` nor nanoseconds, nor any of the usual loose forms.
_DATE = re.compile(
    r'(?P<year>\d{4})(?P<dash>[-/.]?)(?P<month>\d\d?)(?P=dash)(?P<day>\d\d?)'
    r'(?:(?:T|,? +)(?P<hour>\d\d?):?(?P<minute>\d\d)'
    r'(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? ?(?P<half>[AP]M)?)?'
    r' ?(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>[0-5]\d)?)?',
    re.ASCII,
)
_MONTHS = ('JAN', 'FEB', 'MAR', 'APR', 'MAY', 'JUN', 'JUL', 'AUG', 'SEP', 'OCT', 'NOV', 'DEC')
_MONTH = rf'(?P<month>{"|".join(_MONTHS)})[A-Z]*\.?'
_YEAR_LAST = [
    re.compile(rf'(?:[A-Z]{{3,9}},? )??{day_and_month}(?P<year>\d{{4}})(?P<rest>.*)', re.ASCII)
    for day_and_month in (
        rf'(?P<day>\d\d?)[- ]{_MONTH}[- ]',
        rf'{_MONTH} (?P<day>\d\d?),? ',
        r'(?P<day>\d\d?)\.(?P<month>\d\d?)\.',
    )
]
_EITHER_ORDER = re.compile(r'(\d\d?)[-/](\d\d?)[-/](\d{4}|\d\d)(?!\d)(.*)', re.ASCII)
_NUMBER = re.compile(r'\+?\d+(\.\d*)?(E[-+]?\d+)?', re.ASCII)
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_SECOND = timedelta(seconds=1)


def parse_time(value: object, zone: tzinfo) -> int:
    """Return the stamp of a text or a number. A date without an offset is in `zone`."""
    shown = repr(value)[:60]
    if isinstance(value, str):
        text = ' '.join(value.upper().split())
        date = _DATE.fullmatch(text) or _DATE.fullmatch(_year_first(text))
        if not _NUMBER.fullmatch(text):
            value = date
        elif date and text[:2] in ('19', '20') and len(text) == len('YYYYMMDD'):
            raise InputError(f'{shown} may be a date or epoch seconds; write dates as YYYY-MM-DD')
        else:
            value = float(text)
    if isinstance(value, re.Match):
        try:
            return _from_date(value, zone)
        except (ValueError, OverflowError) as error:
            raise InputError(f'{shown} is not a time: {error}') from None
    if not isinstance(value, int | float) or isinstance(value, bool):
        raise InputError(
            f'{shown} is neither ISO 8601 (2026-03-14T09:30:00Z, year first) nor epoch seconds'
        )
    if not 0 <= value <= MAX_STAMP_NS // NS_PER_S:
        raise InputError(f'{shown} is not in seconds since 1970; is it in a smaller unit?')
    return to_ns(value)


def is_either_order(text: str) -> bool:
    """Whether a date has the form of 01/02/2026, which countries read in two ways."""
    return bool(_EITHER_ORDER.fullmatch(text))


def shows_day_first(text: str) -> bool | None:
    """Return which order such a date must be in, or `None` if it does not show."""
    date = _EITHER_ORDER.fullmatch(text)
    return int(date[1]) > 12 if date and max(int(date[1]), int(date[2])) > 12 else None


def put_year_first(text: str, day_first: bool | None) -> str:
    """Rewrite such a date, given the order if that is known. Other text stays as it is."""
    if not (date := _EITHER_ORDER.fullmatch(text)):
        return text
    first, second, year, rest = date.groups()
    # With a short year, 14/03/26 is also how some write 26 March 2014.
    if (day_first is None and int(first) != int(second)) or (day_first and len(year) == 2):
        raise InputError(f'{text[:60]!r} is ambiguous; write dates year first, as YYYY-MM-DD')
    day, month = (first, second) if day_first else (second, first)
    if int(month) > 12:
        order = 'day' if day_first else 'month'
        raise InputError(f'{text[:60]!r} is not a date with the {order} first; write YYYY-MM-DD')
    century = '' if len(year) == 4 else '19' if year >= '70' else '20'
    return f'{century}{year}-{month}-{day}{rest}'


def _year_first(text: str) -> str:
    for pattern in _YEAR_LAST:
        if date := pattern.fullmatch(text):
            month = date['month'] if date['month'].isdigit() else _MONTHS.index(date['month']) + 1
            return f'{date["year"]}-{month}-{date["day"]}{date["rest"]}'
    return put_year_first(text, shows_day_first(text))


def _from_date(date: re.Match[str], zone: tzinfo) -> int:
    year, month, day, hour, minute, second, hours, minutes = (
        int(date[name] or 0)
        for name in ('year', 'month', 'day', 'hour', 'minute', 'second', 'hours', 'minutes')
    )
    if date['half']:
        if not 1 <= hour <= 12:
            raise ValueError('AM and PM go with hours from 1 to 12')
        hour = hour % 12 + 12 * (date['half'] == 'PM')
    if date['utc'] or date['sign']:
        offset = timedelta(hours=hours, minutes=minutes)
        zone = timezone(-offset if date['sign'] == '-' else offset)
    moment = datetime(year, month, day, hour, minute, second, tzinfo=zone)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise ValueError(f'clocks in {zone} repeat or skip it; add its offset, as in {moment:%z}')
    return (moment - _EPOCH) // _SECOND * NS_PER_S + int((date['fraction'] or '').ljust(9, '0')[:9])


def format_time(stamp_ns: int) -> str:
    """Return ISO 8601 in UTC, with as many decimals as the stamp needs: 0, 3, 6 or 9."""
    seconds, rest_ns = divmod(stamp_ns, NS_PER_S)
    fraction = f'.{rest_ns:09d}'.removesuffix('000').removesuffix('000').removesuffix('.000')
    return f'{_EPOCH + seconds * _SECOND:%Y-%m-%dT%H:%M:%S}{fraction}Z'
