"""Mode `ego3d_vlm`: Ego3D-VLM as published (Gholami et al., arXiv:2509.06266).

The things that a question names are detected and ranged afresh. The VLM then gets their text map,
every image and the question, and does the reasoning itself: a number here is its estimate.
"""

import itertools
from dataclasses import replace

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.scene import Mentions
from ego3d_ros.core.text_map import text_map_lines
from ego3d_ros.core.vlm import Prompt
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.options import choose_bool
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.map.surroundings import reference_pose
from ego3d_ros.query.tokens import tokenise
from ego3d_ros.query.units import UNITS, quantities
from ego3d_ros.query.vlm.scene_questions import camera_pictures, generate_answer

_INSTRUCTION = (
    'The images are the views from one vehicle. The list gives the 3D positions of the objects '
    'that the question names. Use both to answer, briefly.'
)


def ask_as_published(context: Context, query: ir.Baseline) -> Result:
    """Return what the VLM makes of the images and of a map of the things named."""
    coverage, around, scene = context.map.coverage, context.around, context.scene
    if context.vlm is None or scene is None:
        raise Refusal('unsupported', 'Mode ego3d_vlm needs a VLM, and there is none.')
    world, deadline, parser = around.world, context.deadline, Parser(Lexicon.of(around.world))
    phrases = [said for text in (query.text, *query.options) for said, _ in parser.mentions(text)]
    mentions = Mentions(query.text, tuple(dict.fromkeys(phrases)))
    located = scene.locate_as_published(world, mentions, deadline)
    objects = [hit.object for hit in located.hits]
    for notice in located.warnings:
        around.warn(notice.code, notice.text)
    # The paper's positions are in the frame of the front camera.
    origin = around.fixed_from_asker
    front = coverage.cameras('front')
    if not query.reference_frame and front and front[0].pose:
        origin = reference_pose(scene, world, front[0].name) or origin
    lines = text_map_lines(replace(world, ego=origin, objects=tuple(objects)))
    cameras = [camera.name for camera in world.cameras if camera.state != 'missing']
    pictures = camera_pictures(context, cameras)
    prompt = Prompt(
        instruction=_INSTRUCTION,
        pictures=pictures,
        context=lines,
        text=query.text,
        agent=world.agent,
    )
    reply, choice = generate_answer(context, prompt, str.strip)
    around.warn(NoticeCode.VLM_ANSWER, "This is the VLM's own answer, unchecked.")
    if not reply:
        raise Refusal('no_data', 'The VLM gave no answer.')
    value, unit = _value(reply, parser.words(query.text))
    if value is not None or choice is not None:
        context.check_age(fresh=True)
    bodies = [*map(around.body, objects)]
    result = Result(facts=(facts.Verbatim(reply),), bodies=bodies, choice=choice, by_vlm=True)
    return result if value is None else result.valued(value, unit)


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
