"""`ego3d site objects` and `changes`."""

import json
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ego3d_ros.cli.groups import site_app
from ego3d_ros.cli.options import JsonOption, ParamsOption, RequiredMemoryOption, SetOption
from ego3d_ros.cli.printing import say
from ego3d_ros.memory.store.location import locate

if TYPE_CHECKING:
    from ego3d_ros.core.site import SiteChange
    from ego3d_ros.memory.store.reader import MemoryReader

_NO_SHARED_FRAME = (
    'Without a shared frame, each robot and each restart makes a map of its own: a thing is listed '
    'once in each, and what changes between them is not found. Set shared_frame.'
)
_NO_POSES = (
    'Maps without odometry make no site map, since nothing says where the robot stood. '
    '`ego3d doctor` checks TF.'
)


@site_app.command('objects')
def list_objects(
    memory: RequiredMemoryOption,
    at: Annotated[
        str | None, typer.Option(metavar='TIME', help='As things stood then; by default, now.')
    ] = None,
    as_json: JsonOption = False,
    params_file: ParamsOption = None,
    overrides: SetOption = None,
) -> None:
    """List each thing once, as present or gone. Times are ISO 8601 or epoch seconds."""
    from ego3d_ros.cli.outputs import make_stdout_private
    from ego3d_ros.cli.site_tables import print_objects
    from ego3d_ros.memory.site.catalogue import SiteCatalogue
    from ego3d_ros.memory.site.entries import object_to_json
    from ego3d_ros.memory.store.reader import MemoryReader
    from ego3d_ros.memory.times import parse_time

    zone = _zone(params_file, overrides)
    at_ns = None if at is None else parse_time(at, zone)
    with MemoryReader(locate(memory)) as reader:
        entries, limits = SiteCatalogue(reader).objects(at_ns), _limits(reader)
    make_stdout_private()
    if as_json:
        say(json.dumps({'objects': [*map(object_to_json, entries)], 'warnings': limits}))
        return
    print_objects(entries, zone)
    _say_last(
        [] if entries else [f'Nothing had been seen by {at}.' if at else 'No objects.'], limits
    )


@site_app.command('changes')
def list_changes(
    memory: RequiredMemoryOption,
    since: Annotated[
        str | None, typer.Option(metavar='TIME', help='Only those that were found after it.')
    ] = None,
    pictures: Annotated[
        Path | None,
        typer.Option(metavar='FOLDER', help='Write a picture from before and after each here.'),
    ] = None,
    as_json: JsonOption = False,
    params_file: ParamsOption = None,
    overrides: SetOption = None,
) -> None:
    """List what has appeared, gone or moved, oldest first. Times are ISO 8601 or epoch seconds."""
    from ego3d_ros.cli.outputs import make_stdout_private
    from ego3d_ros.cli.site_tables import print_changes
    from ego3d_ros.memory.site.catalogue import SiteCatalogue
    from ego3d_ros.memory.site.entries import change_to_json
    from ego3d_ros.memory.store.reader import MemoryReader
    from ego3d_ros.memory.times import parse_time

    zone = _zone(params_file, overrides)
    since_ns = None if since is None else parse_time(since, zone)
    with MemoryReader(locate(memory)) as reader:
        found, limits = SiteCatalogue(reader).changes(since_ns), _limits(reader)
        files = [_write_pictures(reader, each, pictures) if pictures else {} for _, each in found]
    entries = [entry for entry, _ in found]
    make_stdout_private()
    if as_json:
        changes = [change_to_json(each) | own for each, own in zip(entries, files, strict=True)]
        say(json.dumps({'changes': changes, 'warnings': limits}))
        return
    print_changes(entries, zone)
    notes = [] if entries else ['No change was found. One shows only where a robot looked twice.']
    if pictures and entries:
        notes.append(f'Pictures written to {pictures}: {sum(map(len, files))}')
    _say_last(notes, limits)


def _zone(params_file: Path | None, overrides: list[str] | None) -> tzinfo:
    from ego3d_ros.core.settings.history import HistorySettings
    from ego3d_ros.pipeline.parameters import load_parameters

    return HistorySettings.pick(load_parameters(params_file, overrides)).zone


def _limits(reader: 'MemoryReader') -> list[str]:
    """Say what is lost by the frames that the first and the last of each robot's maps were in."""
    from ego3d_ros.core.records import Episode

    spaces = [
        episode.space
        for agent in reader.agents()
        for is_last in (False, True)
        for episode in reader.records(Episode, agents=[agent], newest_first=is_last, limit=1)
    ]
    return sorted({_NO_SHARED_FRAME if e.epoch else _NO_POSES for e in spaces if not e.map_id})


def _say_last(notes: list[str], limits: list[str]) -> None:
    for line in (*notes, *(f'\n{each}' for each in limits)):
        say(line)


def _write_pictures(reader: 'MemoryReader', change: 'SiteChange', folder: Path) -> dict[str, str]:
    """Return the files that were written, by their field in the JSON."""
    from ego3d_ros.cli.outputs import check_output
    from ego3d_ros.core.private_file import replacing
    from ego3d_ros.memory.site.pictures import change_pictures

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A file may come from anywhere, and no text in it may choose where to write.
    stem = ''.join(filter(str.isalnum, change.object.id))[:40]
    files = {}
    for when, jpeg in zip(('before', 'after'), change_pictures(reader, change), strict=True):
        if jpeg:
            file = folder / f'{change.latest_ns // 10**9}-{stem}-{change.kind}-{when}.jpg'
            check_output('--pictures', file, str(reader.location))
            with replacing(file) as new:
                new.write_bytes(jpeg)
            files[f'{when}_picture'] = str(file)
    return files
