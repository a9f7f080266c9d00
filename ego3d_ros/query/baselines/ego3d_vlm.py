"""Mode `ego3d_vlm`: Ego3D-VLM as published (Gholami et al., arXiv:2509.06266).

The things that a question names are detected and ranged afresh. The VLM then gets their text map,
every image and the question, and does the reasoning itself: a number here is its estimate.
"""

import itertools
from dataclasses import replace

from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.scene import Scene
from ego3d_ros.core.text_map import text_map_lines
from ego3d_ros.core.vlm import Prompt, Vlm
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.render.options import choose_bool
from ego3d_ros.query.sources.map.coverage import Coverage
from ego3d_ros.query.sources.map.surroundings import Surroundings, reference_pose
from ego3d_ros.query.tokens import tokenise
from ego3d_ros.query.units import UNITS, quantities
from ego3d_ros.query.vlm.scene_questions import camera_pictures, generate_answer

_INSTRUCTION = (
    'The images are the views from one vehicle. The list gives the 3D positions of the objects '
    'that the question names. Use both to answer, briefly.'
)
_MOST_HITS = 5


def ask_as_published(
    question: Question,
    parser: Parser,
    around: Surroundings,
    scene: Scene,
    vlm: Vlm,
    deadline: Deadline,
) -> Answer:
    """Return what the VLM makes of the images and of a map of the things named."""
    world = around.world
    things = [t for text in (question.text, *question.options) for t in parser.mentions(text)]
    objects = []
    for phrase in dict.fromkeys(thing.said for thing in things):
        located = scene.locate(world, phrase, deadline, published=True)
        objects += [
            replace(hit.object, label=phrase, colour='') for hit in located.hits[:_MOST_HITS]
        ]
        for notice in located.warnings:
            around.warn(notice.code, notice.text)
    # The paper's positions are in the frame of the front camera.
    origin = around.fixed_from_asker
    front = Coverage(around).cameras('front')
    if not question.reference_frame and front and front[0].pose:
        origin = reference_pose(scene, world, front[0].name) or origin
    context = text_map_lines(replace(world, ego=origin, objects=tuple(objects)))
    cameras = [camera.name for camera in world.cameras if camera.state != 'missing']
    pictures = camera_pictures(around, scene, cameras, deadline)
    prompt = Prompt(
        instruction=_INSTRUCTION,
        pictures=pictures,
        context=context,
        text=question.text,
        agent=world.agent,
    )
    reply, choice = generate_answer(vlm, prompt, question.options, deadline, str.strip)
    around.warn(NoticeCode.VLM_ANSWER, "This is the VLM's own answer, unchecked.")
    value, unit = _value(reply, parser.words(question.text))
    return Answer(
        status='ok' if reply else 'no_data',
        text=reply or 'The VLM gave no answer.',
        value=value,
        unit=unit,
        choice=choice,
        method='vlm',
        evidence=around.evidence(*map(around.body, objects)),
    )


def _value(reply: str, asked: tuple[str, ...]) -> tuple[float | None, str]:
    """Read a yes or no, or else the reply's last quantity, in the unit asked for if it has none."""
    for truth in (True, False):
        if choose_bool([reply], truth) is not None:
            return float(truth), 'bool'
    found = quantities(tokenise(reply))
    if not found:
        return None, ''
    value, word = ([each for each in found if each[1]] or found)[-1]
    pairs = itertools.pairwise(asked)
    named = next((unit for before, unit in pairs if before in ('in', 'many') and unit in UNITS), '')
    unit, factor = UNITS.get(word or named or ('m' if 'far' in asked else ''), ('', 1.0))
    return value * factor, unit
