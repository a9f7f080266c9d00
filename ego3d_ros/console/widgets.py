"""Small parts of pages. Text is only ever given as text, never as markup or inside `props()`."""

from collections.abc import Awaitable, Callable
from typing import Any

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement
from nicegui.events import GenericEventArguments

from ego3d_ros.viz.moment import data_uri

Action = Callable[[], Any]
_TAKE = """(event) => {
  const input = event.target.closest('.bar').querySelector('input'), words = input.value;
  if (event.isComposing || !words.trim() || words.length > %d) return;
  input.value = '';
  input.dispatchEvent(new Event('input'));
  setTimeout(() => emit(words));
}"""


def box(classes: str = '', tag: str = 'div', **attributes: object) -> ui.element:
    """Add an element. An underscore in an attribute's name stands for a hyphen."""
    element = ui.element(tag).classes(classes)
    element.props.update({name.replace('_', '-'): value for name, value in attributes.items()})
    return element


def text(words: str, classes: str = '', tag: str = 'div') -> TextElement:
    """Add some text."""
    return TextElement(tag=tag, text=words).classes(classes)


def restyle(element: ui.element, classes: str) -> None:
    """Replace an element's classes. Any change has the browser go through the whole page again."""
    if list(element.classes) != classes.split():
        element.classes(replace=classes)


def button(
    words: str, action: Action | None, classes: str = '', *, icon: str = '', label: str = ''
) -> ui.button:
    """Add a button. One with no words needs a `label`."""
    made = ui.button(words, on_click=action, icon=icon or None, color=None)
    made.classes(f'action {classes}').props('unelevated no-caps dense :ripple=false')
    if label:
        made.props.update({'aria-label': label, 'title': label})
    return made


def row_button(action: Action, classes: str = '') -> ui.element:
    """Add an item of a list that can be pressed."""
    return box(f'item {classes}', 'button', type='button').on('click', action, [])


def field(label: str, most: int, value: str = '') -> ui.input:
    """Add a line to type in, which names its limit when it is over it, and cuts nothing."""
    made = ui.input(value=value).props('dense outlined hide-bottom-space autocomplete=off')
    made.props.update({'aria-label': label, 'placeholder': label})
    made.validation = {f'At most {most:,} characters': lambda typed: len(typed or '') <= most}
    return made


class Entry:
    """A line to type in, and its button. The browser empties it, so a slow link eats no letters."""

    def __init__(
        self, label: str, most: int, verb: str, carry_out: Callable[[str], Awaitable[str]]
    ) -> None:
        """`carry_out` returns why it refuses, and the words are then put back."""
        self._carry_out = carry_out
        with box(f'bar {verb.lower()}-form'):
            self.line = field(label, most).classes('grow')
            go = button(verb, None, 'main')
        self._refusal = text('', 'refusal').props('role=alert')
        self.line.on('keydown.enter', self._submit, js_handler=_TAKE % most)
        go.on('click', self._submit, js_handler=_TAKE % most)

    async def _submit(self, event: GenericEventArguments) -> None:
        self._refusal.text = await self._carry_out(words := str(event.args).strip())
        if self._refusal.text and not self.line.value:
            self.line.value = words


def chooser(label: str, on_change: Callable[[Any], Any]) -> ui.select:
    """Add a list to choose from, which is hidden until it offers a choice."""
    made = ui.select([], on_change=lambda event: on_change(event.value))
    made.props('dense outlined options-dense').props['aria-label'] = label
    made.visible = False
    return made


def offer(made: ui.select, options: dict[Any, str]) -> None:
    """Set what a `chooser` offers. It keeps its choice if it can, and else takes the first."""
    if made.options != options:
        made.set_options(
            options, value=made.value if made.value in options else next(iter(options), None)
        )
        made.visible = len(options) > 1


def picture(jpeg: bytes, words: str, classes: str = '') -> None:
    """Add a JPEG, or say that there is none."""
    if jpeg:
        box(classes, 'img', src=data_uri(jpeg), alt=words)
    else:
        text('No picture was kept', f'no-picture {classes}')


class Placeholder:
    """Stands where there is nothing to show: what is loading, empty or wrong."""

    def __init__(self) -> None:
        with box('placeholder', role='status') as self._box:
            self._spinner = ui.spinner(size='28px', color='primary')
            self._title = text('Loading', 'title')
            self._advice = text('', 'faint')

    def say(self, title: str, advice: str = '', *, busy: bool = False) -> None:
        """Show two lines; with no title, nothing."""
        self._title.text, self._advice.text = title, advice
        self._spinner.visible, self._box.visible = busy, bool(title)


def ask_for(
    title: str,
    verb: str,
    carry_out: Callable[[str], Awaitable[str]],
    *,
    typed: tuple[str, int, str] | None = None,
    advice: str = '',
) -> None:
    """Open a dialog, which stays open and says why for as long as `carry_out` refuses.

    `typed` is the label, the limit and the first value of its field, if it has one.
    """

    async def submit() -> None:
        if go.enabled and (line is None or line.validate()):
            go.disable()
            refusal.text = await carry_out(line.value if line else '')
            go.enable()
            if not refusal.text:
                dialog.close()

    with open_dialog() as dialog, box('dialog'):
        text(title, tag='h2')
        text(advice, 'faint')
        line = field(*typed).props('autofocus').on('keydown.enter', submit, []) if typed else None
        refusal = text('', 'refusal').props('role=alert')
        with box('bar end'):
            button('Cancel', dialog.close)
            go = button(verb, submit, 'main')


def open_dialog() -> ui.dialog:
    """Open an empty dialog, outside whatever list its button is in, which may be redrawn."""
    with ui.context.client.content:
        dialog = ui.dialog(value=True)
    return dialog.on('hide', dialog.delete)
