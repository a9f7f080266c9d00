"""Runs the demo, and prints each answer beside the truth."""

import shlex
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.text import Text

from ego3d_ros.cli.outputs import open_output
from ego3d_ros.cli.printing import PrintableConsole
from ego3d_ros.cli.progress import track
from ego3d_ros.cli.site_tables import print_changes, print_objects
from ego3d_ros.core.answer import Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.map_json import map_to_line
from ego3d_ros.core.private_file import replacing
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.datasets.source import open_recording
from ego3d_ros.demo.drive import Drive, drive
from ego3d_ros.demo.fleet_questions import fleet_cases
from ego3d_ros.demo.patrol_questions import PatrolTruth, patrol_cases
from ego3d_ros.demo.poster import PicturedChange, draw_poster
from ego3d_ros.demo.questions import Case, present_cases
from ego3d_ros.demo.street import ROUTES, SECOND_PATROL_S, Street
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.site.catalogue import SiteCatalogue
from ego3d_ros.memory.site.pictures import change_pictures
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.memory import remembering, shared, sync_fleet
from ego3d_ros.pipeline.perceiver import build_perceiver
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner, local_vlm
from ego3d_ros.query.reasoner import Reasoner
from ego3d_ros.viz.report.moments import moments_of_drive
from ego3d_ros.viz.report.page import Asked, render_report

_SITE = 'street'
_STREET_PERIOD_S = 1.0
_WIDEST_COLUMNS = 100
_MOST_MOMENTS = 30
# The first question for the VLM also downloads it.
_PATIENCE_S = 3600.0


class Show:
    """One run of the demo. It replaces the files named `demo*` that it wrote to `out` before."""

    def __init__(
        self, values: Mapping[str, object], out: Path, *, frames: int, with_vlm: bool
    ) -> None:
        self._values = values
        self._out = out
        self._frames = frames
        self._zone = HistorySettings.pick(values).zone
        self._asked: list[Asked] = []
        self._vlm = local_vlm(values) if with_vlm else None
        self._console = PrintableConsole(soft_wrap=False)
        self._console.width = min(self._console.width, _WIDEST_COLUMNS)

    def recording(self, source: Path, *, scene: str | None, lidar: bool) -> None:
        """Show one robot on the start of a recording."""
        inputs = InputSettings.pick(self._values)
        recording = open_recording(source, scene=scene, lidar=lidar, settings=inputs)
        self._out.mkdir(parents=True, exist_ok=True)
        perceiver = build_perceiver(PerceptionSettings.pick(self._values))
        with TemporaryDirectory() as robot:
            memory = Path(robot, 'memory.db')
            with remembering(memory, scene=perceiver) as recorder:
                driven = drive(recording, perceiver, self._frames, track, recorder.add)
            self._ask_about_the_present(driven, perceiver)
            self._save([driven], [frame.map for frame in driven.frames])
            self._report(recording.name, [driven], memory)
        chosen = (*(('--scene', scene) if scene else ()), *['--lidar'] * lidar)
        self._offer_console('--source', source, *chosen, '--profile', str(self._values['profile']))

    def street(self, seed: int) -> None:
        """Show two robots on the generated street, their fleet, and what a later patrol finds."""
        self._out.mkdir(parents=True, exist_ok=True)
        first, second = (
            Street(seed, self._frames, agent, period_s=_STREET_PERIOD_S) for agent in ROUTES
        )
        farther = self._frames + self._frames // 2  # On past the loading bay.
        again = Street(seed, farther, period_s=_STREET_PERIOD_S, later_s=SECOND_PATROL_S)
        fleet = self._out / 'demo-fleet.db'
        with TemporaryDirectory() as robots:
            memories = {agent: Path(robots, f'{agent}.db') for agent in ROUTES}
            drives = [self._patrol(first, memories, ask=True), self._patrol(second, memories)]
            for suffix in ('', '-wal', '-shm'):
                Path(f'{fleet}{suffix}').unlink(missing_ok=True)
            sync_fleet(fleet, memories)
            cases = fleet_cases(drives, Places(first.places), self._zone)
            title = f'{second.agent} asks the fleet, which has copied both memories'
            self._ask_the_fleet(title, cases, drives[-1], fleet)
            drives.append(self._patrol(again, memories))
            sync_fleet(fleet, memories)
        truth = PatrolTruth.of(drives)
        changes = self._show_the_site(fleet, truth)
        title = f'{again.agent} asks the fleet again'
        self._ask_the_fleet(title, patrol_cases(truth, self._zone), drives[-1], fleet)
        self._save(drives, [shared(frame.map, _SITE) for frame in drives[0].frames], changes)
        self._suggest('ask', f'What did {first.agent} see?', '--memory', fleet)
        self._suggest('site', 'changes', '--memory', fleet)
        self._report('Two robots patrol a generated street', drives, fleet)
        self._offer_console('--memory', fleet)

    def _patrol(self, street: Street, memories: Mapping[str, Path], *, ask: bool = False) -> Drive:
        """Drive with a newly started perception, and remember it."""
        # These cameras are the size of the detector's input, so tiles would only double the time.
        # And a patrol of a few frame sets is too short for its cameras to take turns at being kept.
        settings = PerceptionSettings.pick({'tiling': False, 'open_budget': 1.0, **self._values})
        perceiver = build_perceiver(settings, agent=street.agent)
        memory, places = memories[street.agent], Places(street.places)
        with remembering(memory, scene=perceiver, places=places) as recorder:
            driven = drive(
                street, perceiver, street.count, track, lambda m: recorder.add(shared(m, _SITE))
            )
        if ask:
            self._ask_about_the_present(driven, perceiver)
        return driven

    def _ask_the_fleet(self, title: str, cases: Iterable[Case], asker: Drive, fleet: Path) -> None:
        scene = MapScene(shared(asker.last.map, _SITE))
        with closing(build_reasoner(self._values, scene=scene, memory=fleet)) as reasoner:
            self._ask(title, cases, reasoner)

    def _show_the_site(self, fleet: Path, truth: PatrolTruth) -> list[PicturedChange]:
        with MemoryReader(fleet) as reader:
            site = SiteCatalogue(reader)
            objects = site.objects()
            changes = [(entry, *change_pictures(reader, each)) for entry, each in site.changes()]
        self._heading('The site map, after the second patrol')
        self._console.print()
        print_objects(objects, self._zone)
        self._row('truth', truth.objects_text, 'green')
        self._heading('What changed')
        self._console.print()
        print_changes([entry for entry, *_ in changes], self._zone)
        if not changes:
            self._row('site map', 'No change was found.', 'cyan')
        self._row('truth', truth.changes_text, 'green')
        return changes

    def _ask_about_the_present(self, driven: Drive, perceiver: Perceiver) -> None:
        reasoner = build_reasoner(self._values, scene=perceiver, vlm=self._vlm)
        cases = [case for case in present_cases(driven.last) if self._vlm or not case.needs_vlm]
        title = f'{driven.name}: {len(driven.last.map.objects)} objects on the map'
        self._ask(title + ('' if driven.last.truth else ', and no annotations'), cases, reasoner)

    def _heading(self, title: str) -> None:
        self._console.print()
        self._console.rule(Text(title, 'bold'), align='left')

    def _ask(self, title: str, cases: Iterable[Case], reasoner: Reasoner) -> None:
        self._heading(title)
        for case in cases:
            self._console.print(f'\n{case.question}', style='bold')
            answer = reasoner.ask(Question(text=case.question, timeout_s=_PATIENCE_S))
            self._asked.append(Asked(case.question, answer, case.truth))
            self._row(
                answer.method if answer.status == 'ok' else answer.status, answer.text, 'cyan'
            )
            for warning in answer.warnings:
                self._row('warning', warning.text, 'yellow')
            if case.truth:
                self._row('truth', case.truth, 'green')
        self._console.print()

    def _row(self, name: str, text: str, style: str) -> None:
        for index, line in enumerate(textwrap.wrap(text, max(20, self._console.width - 14))):
            self._console.print(
                Text.assemble((f'  {"" if index else name:<12}', 'dim'), (line, style))
            )

    def _save(
        self,
        drives: Sequence[Drive],
        worlds: Sequence[CognitiveMap],
        changes: Sequence[PicturedChange] = (),
    ) -> None:
        picture, maps = self._out / 'demo.jpg', self._out / 'demo-map.jsonl'
        with replacing(picture) as new:
            draw_poster(drives, changes).save(new, quality=92, subsampling=0)
        with open_output(maps) as lines:
            lines.writelines(f'{map_to_line(world)}\n' for world in worlds)
        self._console.print(f'The views and the map are in {picture}', soft_wrap=True)
        self._console.print('Ask your own questions:')
        self._suggest('ask', 'What is on my left?', '--map', maps)

    def _report(self, title: str, drives: Sequence[Drive], memory: Path) -> None:
        drawn = [
            moment
            for each in drives
            for moment in moments_of_drive(
                ((frame.frame_set, frame.map) for frame in each.frames),
                count=len(each.frames),
                most=_MOST_MOMENTS,
            )
        ]
        page = render_report(title, memory, drawn=drawn, asked=self._asked, zone=self._zone)
        file = self._out / 'demo.html'
        with open_output(file) as html:
            html.write(page)
        self._console.print(f'Open the report: {file.resolve().as_uri()}', soft_wrap=True)

    def _offer_console(self, *arguments: str | Path) -> None:
        self._console.print('Watch, ask and name places in your browser:', style='bold')
        self._suggest('console', *arguments)

    def _suggest(self, *arguments: str | Path) -> None:
        command = shlex.join([_program(), *map(str, arguments)])
        self._console.print(f'  {command}', soft_wrap=True)


def _program() -> str:
    """Return how to start `ego3d` here, where it is often not on the path."""
    return sys.argv[0] if Path(sys.argv[0]).name == 'ego3d' else 'ego3d'
