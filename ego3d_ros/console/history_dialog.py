"""One site object's history."""

from collections.abc import Callable

from ego3d_ros.backend.memory_browser import ThingHistory
from ego3d_ros.console.browser_tab import BrowserTab
from ego3d_ros.console.widgets import Placeholder, box, button, open_dialog, picture, text
from ego3d_ros.memory.site.entries import ChangeEntry, SiteEntry
from ego3d_ros.query.phrases import capitalised


def name_of(entry: SiteEntry) -> str:
    """Return a heading such as `Red truck`."""
    name = f'{entry.colour} {entry.label}'.strip()
    return capitalised(name)


def where(entry: SiteEntry) -> str:
    """Return its place, or else its position."""
    return entry.place or '({:.1f}, {:.1f}) m'.format(*entry.position)


def happened(tab: BrowserTab, change: ChangeEntry) -> str:
    """Return a change as a sentence."""
    origin = change.from_place or '({:.1f}, {:.1f}) m'.format(*change.from_position or (0, 0))
    verb = {'appeared': 'Appeared at', 'gone': 'Went from', 'moved': f'Moved from {origin} to'}
    when = tab.span(change.earliest_ns, change.latest_ns, 'and')
    return f'{verb[change.kind]} {where(change)} between {when}. Found by {change.agent}.'


async def open_history(tab: BrowserTab, thing_id: str) -> None:
    """Open a dialog, and fill it."""
    with open_dialog() as dialog, box('dialog history') as body:
        placeholder = Placeholder()
    outcome = await tab.attempt(tab.backend.memory.history, thing_id)
    if body.is_deleted:
        return
    placeholder.say('No history' if outcome.problem else '', outcome.problem)
    if outcome.value:
        with body:
            _fill(tab, outcome.value, dialog.close)


def _fill(tab: BrowserTab, history: ThingHistory, close: Callable[[], object]) -> None:
    entry = history.entry
    with box('bar'):
        text(name_of(entry), tag='h2')
        text('Gone' if entry.gone_ns else 'Present', f'badge {entry.state}', 'span')
        box('grow')
        button('', close, 'quiet', icon='close', label='Close').props('autofocus')
    with box('pair'):
        picture(history.picture, name_of(entry))
        with box('facts', 'dl'):
            x, y, _ = entry.position
            for name, value in {
                'Place': entry.place or 'Not in a named place',
                'Position': f'({x:.1f}, {y:.1f}) ± {entry.stddev_m:.1f} m',
                'First seen': tab.time(entry.first_seen_ns),
                'Last seen': tab.time(entry.last_seen_ns),
                'Seen by': ', '.join(entry.agents),
                'Id': entry.id,
            }.items():
                text(name, 'faint', 'dt')
                text(value, tag='dd')
    for change in history.changes:
        text(happened(tab, change), 'sentence', 'p')
    text('Looks at its spot', tag='h3')
    with box('facts', 'dl'):
        for look in history.looks:
            text(tab.span(look.start_ns, look.end_ns), 'faint', 'dt')
            text(f'{look.robot} {"saw it" if look.was_there else "did not see it"}', tag='dd')
