"""`ego3d memory import`, `record`, `export`, `copy`, `forget`, `upgrade` and `embed`."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ego3d_ros.cli.groups import memory_app
from ego3d_ros.cli.options import ParamsOption, RequiredMemoryOption, SetOption
from ego3d_ros.cli.printing import say
from ego3d_ros.memory.store.location import Database, locate

if TYPE_CHECKING:
    from ego3d_ros.memory.store.writer import MemoryStore

_PROGRESS_STEPS = 100


@memory_app.command('import')
def import_records(
    file: Annotated[Path, typer.Argument(help='CSV, a JSON array, or one JSON object a line.')],
    memory: RequiredMemoryOption,
    params_file: ParamsOption = None,
    param: SetOption = None,
) -> None:
    """Add records with agent, start and text: all of them, or none if a line is wrong."""
    from ego3d_ros.core.errors import InputError
    from ego3d_ros.core.settings.history import HistorySettings
    from ego3d_ros.memory.exchange import import_file
    from ego3d_ros.pipeline.parameters import load_parameters

    zone = HistorySettings.pick(load_parameters(params_file, param)).zone
    if not file.exists() or file.is_dir():
        raise InputError(f'there is no file at {file}')
    with _opened_or_created(memory) as store:
        added = import_file(store, file, zone)
    counts = [f'{added.stored} imported', f'{added.repeated} already there']
    if added.forgotten:
        counts.append(f'{added.forgotten} left out because their time was forgotten')
    say(', '.join(counts))


@memory_app.command('record')
def record(
    file: Annotated[
        Path, typer.Argument(help='Maps, one a line, as `map --jsonl` writes them; - for stdin.')
    ],
    memory: RequiredMemoryOption,
    agent: Annotated[
        str | None, typer.Option(help="The robot's name, in place of the one in the maps.")
    ] = None,
    params_file: ParamsOption = None,
    overrides: SetOption = None,
) -> None:
    """Remember maps as their robots would have: all of them, or none if a line is wrong."""
    from ego3d_ros.cli.inputs import whole_file
    from ego3d_ros.pipeline.map_import import MapImporter
    from ego3d_ros.pipeline.parameters import load_parameters

    importer = MapImporter(load_parameters(params_file, overrides), agent)
    with whole_file(file) as (path, name), _opened_or_created(memory) as store:
        stored = importer.record(store, path, name)
    counts = [
        f'{stored.maps} maps of {", ".join(stored.agents)}',
        f'{stored.episodes} episodes and {stored.sightings} sightings stored',
    ]
    if stored.skipped:
        counts.append(f'{stored.skipped} maps were of times already there or forgotten')
    say('; '.join(counts))


@contextmanager
def _opened_or_created(given: str) -> Iterator['MemoryStore']:
    """A new file appears only if the block succeeds."""
    from ego3d_ros.memory.store.files import creating_memory
    from ego3d_ros.memory.store.writer import MemoryStore

    memory = locate(given)
    with ExitStack() as stack:
        if not (isinstance(memory, Database) or memory.exists()):
            memory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            memory = stack.enter_context(creating_memory(memory))
        yield stack.enter_context(MemoryStore(memory))


@memory_app.command('export')
def export_records(memory: RequiredMemoryOption) -> None:
    """Print every record as a line of JSON, oldest first."""
    from ego3d_ros.cli.outputs import make_stdout_private
    from ego3d_ros.memory.exchange import export_jsonl
    from ego3d_ros.memory.store.reader import MemoryReader

    make_stdout_private()
    with MemoryReader(locate(memory)) as reader:
        for line in export_jsonl(reader):
            say(line)


@memory_app.command('copy')
def copy(
    memory: RequiredMemoryOption,
    to: Annotated[
        str, typer.Option(metavar='DB', help='A new file, or a database with no memory.')
    ],
) -> None:
    """Copy a memory whole, as it is at this moment. Nodes may go on writing it."""
    from ego3d_ros.memory.store.backup import copy_memory

    copy_memory(locate(memory), locate(to))
    say(f'Wrote {to}')


@memory_app.command('forget')
def forget(
    memory: RequiredMemoryOption,
    start: Annotated[
        str | None, typer.Option(metavar='TIME', help='The first moment to erase.')
    ] = None,
    end: Annotated[
        str | None, typer.Option(metavar='TIME', help='The first moment to keep.')
    ] = None,
    agents: Annotated[
        list[str] | None, typer.Option('--agent', help="Only this agent's records. Repeat it.")
    ] = None,
    params_file: ParamsOption = None,
    overrides: SetOption = None,
) -> None:
    """Erase a time range for good, also while nodes run. Times are ISO 8601 or epoch seconds."""
    from ego3d_ros.core.errors import StoreError
    from ego3d_ros.core.settings.history import HistorySettings
    from ego3d_ros.memory.store.erasure import forget_range, strangers_note
    from ego3d_ros.memory.store.writer import open_existing
    from ego3d_ros.memory.summaries.consolidation import consolidate
    from ego3d_ros.memory.times import parse_time
    from ego3d_ros.pipeline.parameters import load_parameters

    zone = HistorySettings.pick(load_parameters(params_file, overrides)).zone
    start_ns, end_ns = (None if text is None else parse_time(text, zone) for text in (start, end))
    with open_existing(locate(memory)) as store:
        note = strangers_note(store, agents or ())
        erased = forget_range(
            store, start_ns=start_ns, end_ns=end_ns, agents=agents or (), now_ns=time.time_ns()
        )
        consolidate(store)
        if not store.scrub():
            raise StoreError(
                f'{erased} erased, but a reader or a full disk keeps their text in {memory}; '
                'run this again'
            )
    say(f'{erased} records erased, summaries and events included.{note}')


@memory_app.command('upgrade')
def upgrade(memory: RequiredMemoryOption) -> None:
    """Bring a memory's format, site map and summaries up to date. It may be killed and rerun."""
    from ego3d_ros.cli.progress import track
    from ego3d_ros.core.records import WINDOW_NS
    from ego3d_ros.memory.store.schema import MIGRATIONS
    from ego3d_ros.memory.store.writer import open_existing
    from ego3d_ros.memory.summaries.consolidation import consolidate

    with open_existing(locate(memory)) as store:
        ((episodes,),) = store.query('SELECT count(DISTINCT episode) FROM site_backlog')
        waiting = store.query(
            'SELECT start_ns / ?1 FROM site_backlog '
            'UNION SELECT start_ns / ?1 FROM stale_windows ORDER BY 1',
            [WINDOW_NS],
        )
        steps = waiting[:: len(waiting) // _PROGRESS_STEPS + 1]
        for (window,) in track(steps, 'Upgrading', len(steps)) if steps else ():
            consolidate(store, until_ns=(window + 1) * WINDOW_NS)
        consolidate(store)
    say(f'{memory} is in format {len(MIGRATIONS)}; {episodes} episodes were added to its site map')


@memory_app.command('embed')
def embed(
    memory: RequiredMemoryOption,
    params_file: ParamsOption = None,
    overrides: SetOption = None,
) -> None:
    """Embed the records that lack it, as a running node does in the background."""
    from ego3d_ros.cli.progress import track
    from ego3d_ros.core.settings.history import HistorySettings
    from ego3d_ros.memory.search.embedding import embed_all
    from ego3d_ros.memory.store.writer import open_existing
    from ego3d_ros.pipeline.parameters import load_parameters

    model = HistorySettings.pick(load_parameters(params_file, overrides)).embedding_model
    with open_existing(locate(memory)) as store:
        say(f'{embed_all(store, model, track)} embedded')
