"""Bags that are split, loose, copied or changed, through a worker in this process."""

import shutil
import subprocess
from dataclasses import replace
from itertools import pairwise

import pytest

from ego3d_ros.batch.archive import Archive
from ego3d_ros.batch.driver import map_bags
from ego3d_ros.batch.ray_actors import share_out
from ego3d_ros.batch.task import Recipe
from ego3d_ros.batch.worker import BagWorker
from ego3d_ros.core.bag_moment import BagMoment
from ego3d_ros.core.records import Place, Sighting
from ego3d_ros.datasets.bag_search import find_bags
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.pipeline.parameters import load_parameters
from test.batch.bags import ON_SITE, S, ask, contents, episodes, messages, patrol
from test.datasets.writers import write_mcap, write_ros1
from test.sensors.ros_messages import T0, write_bag

VALUES = load_parameters(None, [each.removeprefix('-p') for each in ON_SITE])


def remember(memory, *sources, agent=None, **recipe):
    def here(recipe, tasks):
        worker = BagWorker(recipe)
        yield from ((task, worker.map(task)) for task in tasks)

    with MemoryStore(memory) as store:
        archive = Archive(store, Recipe(values=VALUES, **recipe))
        return map_bags(archive, find_bags(sources), agent, here, lambda items, *_: items)


def loose(file, records):
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix == '.bag':
        write_ros1(file, records)
    else:
        write_mcap(file, records)
    return file


def halves(records):
    return [[each for each in records if (each[1] < T0 + 3 * S) == first] for first in (1, 0)]


def moment(memory, at_s):
    stamp_ns = T0 + at_s * S
    (episode,) = (each for each in episodes(memory) if each.start_ns <= stamp_ns <= each.end_ns)
    return BagMoment.at(episode.bag, stamp_ns)


def test_loose_files_are_grouped_by_their_times(tmp_path):
    pictures = [each for each in messages(seconds=6) if each[0] != '/boxes']
    first, second = halves(pictures)
    split = loose(tmp_path / 'a_0.bag', first), loose(tmp_path / 'a_1.bag', second)
    rival = loose(tmp_path / 'b.bag', pictures)
    later = loose(tmp_path / 'c.bag', [(topic, at + 99 * S, m) for topic, at, m in pictures])
    cut_off = tmp_path / 'a_2.bag.active'
    cut_off.touch()
    (tmp_path / 'loop').symlink_to(tmp_path)
    loose(tmp_path / '.trash' / 'old.bag', first)
    found = [each.files for each in find_bags([tmp_path])]
    assert found == [(*split, cut_off), (rival,), (later,)]


def test_files_that_only_follow_each_other_under_other_names_are_two_bags(tmp_path):
    for name, records in zip(('rover', 'carrier'), halves(messages()), strict=True):
        loose(tmp_path / f'{name}.mcap', records)
    assert len(find_bags([tmp_path])) == 2


@pytest.mark.slow
def test_a_run_that_leaves_out_the_agent_doubles_nothing(tmp_path):
    bag = patrol(tmp_path / 'rover' / 'run')
    remember(tmp_path / 'm.db', bag, agent='{folder}')
    assert remember(tmp_path / 'm.db', bag).skipped == [bag]


@pytest.mark.slow
def test_splits_that_roll_over_are_held_once(tmp_path):
    memory, bag, records = tmp_path / 'm.db', tmp_path / 'run', messages(seconds=60)
    fixed = [each for each in records if each[0] in ('/tf_static', '/front/camera_info')]

    def split(number):
        own = [e for e in records if e not in fixed and (e[1] - T0) // (15 * S) == number]
        once = [(topic, own[0][1], message) for topic, _, message in fixed]
        return loose(bag / f'run_{number}.mcap', once + own)

    first, *_ = map(split, range(3))
    remember(memory, bag)
    first.unlink()
    split(3)
    assert not any('overlaps' in each for each in remember(memory, bag).warnings.get(bag, ()))
    held = episodes(memory)
    assert (held[0].start_ns, held[-1].end_ns > T0 + 59 * S) == (T0, True)
    assert all(one.end_ns <= other.start_ns for one, other in pairwise(held))


@pytest.mark.slow
def test_a_moved_bag_is_followed_though_another_has_taken_its_path(tmp_path):
    memory, latest = tmp_path / 'm.db', patrol(tmp_path / 'bags' / 'latest')
    remember(memory, latest)
    monday = latest.rename(latest.with_name('monday'))
    patrol(latest, 600)
    remember(memory, latest.parent)
    assert [moment(memory, at_s).path for at_s in (1, 601)] == [str(monday), str(latest)]
    (seen,) = ask(memory, 'Where is the car?')['evidence']
    assert seen['bag']['path'] == str(latest)


@pytest.mark.slow
def test_a_whole_bag_takes_the_place_of_its_parts_and_never_the_reverse(tmp_path, new_memory):
    bag, whole, grown = tmp_path / 'run', tmp_path / 'whole.db', new_memory()
    files = [loose(bag / f'run_{n}.mcap', each) for n, each in enumerate(halves(messages()))]
    assert list(remember(whole, files[0], bag).mapped) == [bag]
    assert moment(whole, 1) == BagMoment(str(files[0]), 1.0)
    assert moment(whole, 5) == BagMoment(str(files[1]), 2.0)

    remember(grown, files[0])
    remember(grown, bag, frames=20)
    assert episodes(grown)[-1].end_ns < episodes(whole)[-1].end_ns
    remember(grown, bag)
    assert remember(grown, files[1]).skipped == [files[1]]
    assert contents(grown) == contents(whole)


@pytest.mark.slow
def test_a_bag_that_was_still_being_copied_is_replaced_and_a_damaged_one_replaces_nothing(tmp_path):
    file, whole, grown = tmp_path / 'run.mcap', tmp_path / 'whole.db', tmp_path / 'grown.db'
    remember(grown, loose(file, halves(messages())[0]))
    remember(whole, loose(file, messages()))
    assert 'replaced' in remember(grown, file).warnings[file][-1]
    assert contents(grown) == contents(whole)
    assert remember(grown, loose(file, halves(messages())[0])).mapped == {file: 0}
    assert contents(grown) == contents(whole)


@pytest.mark.slow
def test_a_copy_in_another_format_and_the_robots_own_records_are_not_doubled(tmp_path):
    memory, bag = tmp_path / 'm.db', patrol(tmp_path / 'a')
    remember(memory, bag)
    copy = patrol(tmp_path / 'b', 0, 'MCAP')
    assert remember(memory, copy).mapped == {copy: 0}

    with MemoryStore(tmp_path / 'robot.db') as robot:
        robot.add(replace(each, id='own', bag=None) for each in episodes(memory))
    report = remember(tmp_path / 'robot.db', bag)
    assert (report.mapped, 'already' in report.warnings[bag][0]) == ({bag: 0}, True)


@pytest.mark.slow
def test_a_split_bag_that_is_moved_is_cited_where_it_now_is(tmp_path, new_memory):
    memory, old, new = new_memory(), tmp_path / 'run', tmp_path / 'caf\udce9'
    for number, records in enumerate(halves(messages())):
        loose(old / f'run_{number}.mcap', records)
    remember(memory, old)
    old.rename(new)
    assert not remember(memory, new).mapped
    assert moment(memory, 5) == BagMoment(str(new / 'run_1.mcap'), 2.0)


@pytest.mark.slow
def test_offsets_are_by_the_recorders_clock(tmp_path):
    """A simulator at half speed, recorded by the wall clock."""
    slow = [(topic, T0 + 2 * (at - T0), message) for topic, at, message in messages()]
    bag = write_bag(tmp_path / 'bag', slow)
    remember(tmp_path / 'm.db', bag)
    for at_s in (1, 3, 5):
        assert 2 * at_s - 0.3 <= moment(tmp_path / 'm.db', at_s).offset_s <= 2 * at_s


@pytest.mark.slow
def test_places_are_the_same_in_any_order(tmp_path):
    drawn = Places({'aisle 3': [(5, -5), (20, -5), (20, 5), (5, 5)]})
    bags = patrol(tmp_path / 'early'), patrol(tmp_path / 'late\udcff', 1000, 'MCAP')
    remember(tmp_path / 'once.db', *bags, drawn=drawn)
    for bag in reversed(bags):
        remember(tmp_path / 'twice.db', bag, drawn=drawn)
    records, _ = both = contents(tmp_path / 'once.db')
    assert both == contents(tmp_path / 'twice.db')
    placed = [each.place for each in records.values() if isinstance(each, Sighting | Place)]
    assert placed == ['aisle 3'] * 3


def test_a_bag_that_has_lost_its_files_is_named(tmp_path):
    bag = patrol(tmp_path / 'bags' / 'run', seconds=1)
    next(bag.glob('*.db3')).unlink()
    assert 'no .db3' in remember(tmp_path / 'm.db', tmp_path / 'bags').failed[bag]


@pytest.mark.parametrize('path', ["/a b/it's $(id) `x`", '/new\nline\x1b[0m\\', '/caf\udce9'])
def test_a_shell_reads_the_command_as_the_path(path):
    command = BagMoment(path, 1.5).command
    script = f'ros2() {{ printf "%s\\0" "$@"; }}; {command}'
    words = subprocess.check_output([shutil.which('bash'), '-c', script]).split(b'\0')[:-1]
    assert command.isprintable()
    assert words == [
        b'bag',
        b'play',
        path.encode(errors='surrogateescape'),
        b'--start-offset',
        b'1.5',
    ]


def test_the_command_suits_the_bag():
    assert BagMoment('/run', 0.0).command == 'ros2 bag play /run'
    assert BagMoment('/run.bag', 2.0).command == 'rosbag play /run.bag --start 2.0'


@pytest.mark.parametrize(
    ('nodes', 'use_gpus', 'shares'),
    [
        ([{'CPU': 16}, {'CPU': 8}, {}], True, (6, 4, 0)),
        ([{'CPU': 1}, {'CPU': 2}], True, (3, 1, 0)),
        ([{'CPU': 64}, {'CPU': 6, 'GPU': 2}, {'CPU': 32, 'GPU': 1}], True, (3, 3, 1)),
        ([{'CPU': 8, 'GPU': 1}], False, (2, 4, 0)),
    ],
)
def test_a_cluster_is_shared_out(nodes, use_gpus, shares):
    assert share_out(nodes, use_gpus=use_gpus) == shares
