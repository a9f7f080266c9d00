"""The time zone of this machine."""

from datetime import datetime, timedelta, timezone, tzinfo


class MachineZone(tzinfo):
    """Asks the C library about each moment, and so always agrees with `date`.

    Python's own `astimezone()` gives a fixed offset, which is wrong past a change of daylight
    saving. tzlocal refuses a `TZ` such as `JST-9`, and dateutil misreads that of Ireland.
    """

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        """See `tzinfo`."""
        return _with_offset(moment).utcoffset() if moment else None

    def tzname(self, moment: datetime | None) -> str | None:
        """See `tzinfo`."""
        return _with_offset(moment).tzname() if moment else None

    def dst(self, moment: datetime | None) -> None:
        """See `tzinfo`."""

    def fromutc(self, moment: datetime) -> datetime:
        """See `tzinfo`."""
        seconds = moment.replace(tzinfo=timezone.utc).timestamp()
        return datetime.fromtimestamp(seconds).replace(tzinfo=self)

    def __str__(self) -> str:
        return 'local time'


def _with_offset(moment: datetime) -> datetime:
    return moment.replace(tzinfo=None).astimezone()
