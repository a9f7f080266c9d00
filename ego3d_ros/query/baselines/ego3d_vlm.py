"""Mode `ego3d_vlm`: Ego3D-VLM as published (Gholami et al., arXiv:2509.06266).

The things that a question names are detected and ranged afresh. The VLM then gets their text map,
every image and the question, and does the reasoning itself: a number here is its estimate.
"""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from ego3d_ros.core.cognitive_map import MapObject
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.scene import Mentions
from ego3d_ros.core.vlm import Prompt
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.options import choose_bool, choose_text, lettered, strip_letters
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.map.surroundings import reference_pose
from ego3d_ros.query.tokens import tokenise
from ego3d_ros.query.units import UNITS, quantities
from ego3d_ros.query.vlm.replies import generate
from ego3d_ros.query.vlm.scene_questions import camera_pictures

_MAX_TOKENS = 1024
_LETTER = re.compile(r'(?i)(?:answer\W)?\W*([a-z])\W*')
_AXES = 'The ego car is at [0, 0, 0]. In metres, x is to its right, y is down and z is ahead of it.'
_FORM = 'First reason inside <think> </think>. Then give {} inside <answer> </answer>.'


def ask_as_published(context: Context, query: ir.Baseline) -> Result:
    """Return what the VLM makes of the images and of a map of the things named."""
    coverage, around, scene = context.map.coverage, context.around, context.scene
    if context.vlm is None or scene is None:
        raise Refusal('unsupported', 'Mode ego3d_vlm needs a VLM, and there is none.')
    world, options, parser = around.world, query.options, Parser(Lexicon.of(around.world))
    phrases = [said for text in (query.text, *options) for said, _ in parser.mentions(text)]
    mentions = Mentions(query.text, tuple(dict.fromkeys(phrases)))
    located = scene.locate_as_published(world, mentions, context.deadline)
    objects = [hit.object for hit in located.hits]
    for notice in located.warnings:
        around.warn(notice.code, notice.text)
    # The paper's positions are in the frame of the front camera.
    origin = around.fixed_from_asker
    front = coverage.cameras('front')
    if not query.reference_frame and front and front[0].pose:
        origin = reference_pose(scene, world, front[0].name) or origin
    unit_asked = _unit_asked(parser.words(query.text))
    wanted = 'only a number' if unit_asked else 'a short answer'
    form = _FORM.format("only the option's letter" if options else wanted)
    cameras = [camera.name for camera in world.cameras if camera.state != 'missing']
    prompt = Prompt(
        pictures=camera_pictures(context, cameras),
        context=(_AXES, *(_line(each, origin) for each in objects)),
        text='\n'.join(filter(None, [query.text, lettered(options), form])),
        max_tokens=_MAX_TOKENS,
        as_published=True,
        agent=world.agent,
    )
    reply = generate(context, prompt, lambda text: _answer_in(text, is_whole=False))
    around.warn(NoticeCode.VLM_ANSWER, "This is the VLM's own answer, unchecked.")
    said = _answer_in(reply.text, is_whole=not reply.is_cut)
    choice = _choice(options, said)
    if not said or (options and choice is None):
        raise Refusal('no_data', f'The VLM {"chose no option" if said else "gave no answer"}.')
    if choice is not None:
        said = strip_letters(options)[choice]
    value, unit = _value(said, unit_asked)
    if value is not None or choice is not None:
        context.check_age(fresh=True)
    bodies = [*map(around.body, objects)]
    result = Result(facts=(facts.Verbatim(said),), bodies=bodies, choice=choice, by_vlm=True)
    return result if value is None else result.valued(value, unit)


def _line(item: MapObject, origin: Pose) -> str:
    """The authors give whole metres, on a camera's axes, and leave distances to the model."""
    forward, left, up = np.rint(origin.inverse.apply(np.array(item.position))).astype(int).tolist()
    views = ' and '.join(view.camera for view in item.views) or 'Out of view'
    return f'{views}: {item.label} at [{-left}, {-up}, {forward}]'


def _answer_in(reply: str, *, is_whole: bool) -> str:
    """Return what is in the last answer tags. A reply with none counts only if it is whole."""
    answer, closing, _ = reply.rpartition('<answer>')[2].partition('</answer>')
    return ' '.join(answer.split()) if closing or is_whole else ''


def _choice(options: Sequence[str], said: str) -> int | None:
    letter = _LETTER.fullmatch(said)
    return choose_text(options, letter[1].upper() if letter else said) if options else None


def _unit_asked(words: Sequence[str]) -> str:
    pairs = itertools.pairwise(words)
    named = next((unit for before, unit in pairs if before in ('in', 'many') and unit in UNITS), '')
    return named or ('m' if 'far' in words else '')


def _value(said: str, unit_asked: str) -> tuple[float | None, str]:
    """Read a yes or no, or else the last quantity, in the unit asked for if it has none."""
    for truth in (True, False):
        if choose_bool([said], truth) is not None:
            return float(truth), 'bool'
    found = quantities(tokenise(said))
    if not found:
        return None, ''
    value, word = ([each for each in found if each[1]] or found)[-1]
    unit, factor = UNITS.get(word or unit_asked, ('', 1.0))
    return value * factor, unit
