"""Watches, the alerts that they raise, and notes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from nicegui import ui

from ego3d_ros.backend.edits import add_note
from ego3d_ros.console.browser_tab import BrowserTab, Follower
from ego3d_ros.console.feed import Outcome
from ego3d_ros.console.widgets import Entry, box, button, chooser, offer, text
from ego3d_ros.core.alert import Alert
from ego3d_ros.core.records import Note
from ego3d_ros.memory.store.codec import MAX_TEXT_CHARS
from ego3d_ros.query.limits import MAX_QUESTION_CHARACTERS

_STATES = {'true': 'Yes', 'false': 'No', 'unknown': 'Cannot tell', 'removed': 'Removed'}
_LEVELS = {'true': 'error', 'false': 'ok', 'unknown': 'warn', 'removed': ''}
_MOST_SHOWN = 30
_MOST_TOASTS = 3


class AlertsScreen:
    """Announces each alert, whichever screen is open."""

    def __init__(self, tab: BrowserTab, on_count: Callable[[int], object]) -> None:
        """`on_count` is told how many watches hold."""
        self._tab = tab
        self._on_count = on_count
        self._notes = Follower(tab, self._show_notes)
        self._told: set[tuple[str, int, str]] = set()
        self._known_ns: dict[str, int] = {}
        with box('columns'):
            with box('side'):
                text('Watches', tag='h2')
                self._entry = Entry(
                    'What to watch for', MAX_QUESTION_CHARACTERS, 'Watch', self.watch
                )
                self._watches = box('list watches')
                text('Alerts', tag='h2')
                self._log = box('list alerts')
            with box('side'):
                text('Notes', tag='h2')
                self._robot = chooser('Whose note', lambda _: None)
                Entry('Something to remember', MAX_TEXT_CHARS, 'Note', self._note)
                self._note_list = box('list notes')
        Follower(tab, self._show_watches).follow(tab.feeds.watches)
        self._alerts = Follower(tab, self._show_alerts)

    def open(self, is_open: bool) -> None:
        """Be shown or hidden."""
        self._notes.follow(self._tab.feeds.notes if is_open else None)
        if is_open:  # Draw them afresh: the site's time zone may not have been known.
            self._alerts.follow(None)
        self._alerts.follow(self._tab.feeds.alerts)

    def update(self) -> None:
        """Follow the robots."""
        offer(self._robot, {name: f'Tell {name}' for name in self._tab.robot_names})
        when = (
            'a person is within 3 m' if self._tab.backend.own_robot() else 'anything goes missing'
        )
        if self._entry.line.props['placeholder'] != (example := f'Tell me when {when}'):
            self._entry.line.props['placeholder'] = example

    async def watch(self, question: str) -> str:
        """Add a watch, or return why not."""

        def add() -> str:
            first = self._tab.backend.watch(question)
            self._known_ns[first.id] = first.time_ns
            return f'Watching. For now: {first.answer.text}'

        return await self._tab.edit(add)

    async def _note(self, words: str) -> str:
        robot = self._robot.value or 'ego'
        return await self._tab.edit(partial(add_note, self._tab.backend, words, robot))

    async def _remove(self, watch_id: str) -> None:
        def remove() -> str:
            self._tab.backend.unwatch(watch_id)
            return 'No longer watching.'

        if refusal := await self._tab.edit(remove):
            self._tab.notify(refusal, 'error')

    def _show_watches(self, outcome: Outcome[Sequence[Alert]]) -> None:
        watches = outcome.value or ()
        self._known_ns = {each.id: each.time_ns for each in watches} | self._known_ns
        self._on_count(sum(each.state == 'true' for each in watches))
        with _refilled(self._watches, outcome, 'Nothing is being watched for.'):
            for each in watches:
                with box('card bar'):
                    text(_STATES[each.state], f'badge {_LEVELS[each.state]}', 'span')
                    text(each.question, 'grow')
                    label = f'Stop watching: {each.question}'
                    button('', partial(self._remove, each.id), 'quiet', icon='close', label=label)

    def _show_alerts(self, outcome: Outcome[Sequence[Alert]]) -> None:
        alerts = {(each.id, each.time_ns, each.state): each for each in outcome.value or ()}
        news = [each for key, each in alerts.items() if key not in self._told]
        self._told.update(alerts)
        for each in news[-_MOST_TOASTS:]:
            # Past alerts are delivered too, and are older than their watch's first known state.
            is_new = each.time_ns > self._known_ns.get(each.id, each.time_ns)
            if is_new and each.state != 'removed':
                self._tab.notify(f'{each.question}: {each.answer.text}', _LEVELS[each.state])
        self._tab.feeds.watches.refresh()
        # A watch's first state is no news, unless its condition already holds.
        events = [each for each in alerts.values() if each.previous or each.state == 'true']
        with _refilled(self._log, Outcome(events, outcome.problem), 'No alert has come.'):
            for each in events[::-1][:_MOST_SHOWN]:
                with box('card'):
                    with box('bar'):
                        text(_STATES[each.state], f'badge {_LEVELS[each.state]}', 'span')
                        text(each.question, 'grow')
                    text(each.answer.text, 'sentence', 'p')
                    text(self._tab.time(each.time_ns), 'faint')

    def _show_notes(self, outcome: Outcome[Sequence[Note]]) -> None:
        with _refilled(self._note_list, outcome, 'No note has been made.'):
            for each in outcome.value or ():
                with box('card'):
                    text(each.text, 'sentence', 'p')
                    about = each.agent, each.place, self._tab.time(each.start_ns)
                    text(', '.join(filter(None, about)), 'faint')


def _refilled(items: ui.element, outcome: Outcome[Any], if_empty: str) -> ui.element:
    with items.clear():
        if not outcome.value:
            text(outcome.problem or if_empty, 'refusal' if outcome.problem else 'faint')
    return items
