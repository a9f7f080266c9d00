"""Questions that need looking rather than measuring go to the VLM, with the map and the images."""

from collections.abc import Sequence
from dataclasses import replace

from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.scene import ViewRequest
from ego3d_ros.core.text_map import text_map_lines
from ego3d_ros.core.vlm import Picture, Prompt
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.directions import SIDE_WORDS, side_at, way_named
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.frontends.intents import (
    asks_for_a_description,
    asks_for_an_account,
    asks_to_read,
    asks_whether,
    is_measurable,
)
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.map.coverage import CameraCoverage
from ego3d_ros.query.sources.map.images import largest_view
from ego3d_ros.query.sources.map.surroundings import Surroundings
from ego3d_ros.query.sources.rows import Body
from ego3d_ros.query.vlm.grounds import Grounds, verdict_of
from ego3d_ros.query.vlm.replies import generate_answer
from ego3d_ros.query.vlm.sheets import pack
from ego3d_ros.query.vlm.topic import can_be_seen, topic_of

NOT_UNDERSTOOD = (
    'I did not understand all of that, and will not guess a measurement. Try a form such as '
    "'How far is the white car?' or 'How many people are within 10 m?'."
)
_INSTRUCTION = (
    "You answer questions about a robot's surroundings from its camera images and its map. "
    'Be brief. If they do not show the answer, say so. Do not estimate distances or speeds.'
)
# After the question, so that a follow-up of either kind reuses the pictures that were read.
_WAY_OUT = '\nIf the images do not show it, reply "Unknown".'
_MOST_LISTED = 10  # A dozen lines cost a picture's time.


def from_cameras(context: Context, query: ir.Describe) -> Result:
    """Return as much of the VLM's answer as the pictures and the map bear out.

    Raises:
        Refusal: The question is about something that is not there, or none of the reply stands.
        WeakModelError: It asks for more than a description, of a model that only describes.
    """
    source, around, parser = context.map, context.around, Parser(Lexicon.of(context.world))
    words = parser.words(query.text)
    if is_measurable(words, query.options):
        raise Refusal('unsupported', NOT_UNDERSTOOD)
    if context.vlm is None:
        raise Refusal('unsupported', 'The map cannot answer that, and there is no VLM to look.')
    subject = topic_of(query.text, parser, source)
    question = query.text
    if query.subject:
        subject.bodies += source.ties(query.subject)
        question = f'This is about {subject.bodies[-1].name}. {question}'
    bodies = subject.bodies
    wanted = _cameras(words, bodies, around, source.coverage)
    cameras = wanted[: around.settings.max_vlm_views]
    if cameras and (unshown := wanted[len(cameras) :]):
        text = f'The VLM was not shown {" or ".join(unshown)} (max_vlm_views).'
        around.warn(NoticeCode.VLM_PROMPT_CUT, text)
    pictures = camera_pictures(context, cameras)
    lines = _map_of(cameras if pictures else [], bodies, around, source.coverage)
    shown = _shown(around.bodies, pictures)
    is_shown = bool(pictures and not subject.unseen and (not bodies or _shown(bodies, pictures)))
    may_judge = is_shown and asks_whether(words) and can_be_seen(words, [*bodies, *shown])
    grounds = Grounds(
        query.text,
        [('', line) for line in lines],
        may_describe=may_judge or (is_shown and asks_for_an_account(words)),
        may_judge=may_judge,
        may_read=is_shown and bool(bodies) and asks_to_read(words),
    )
    in_view = {*subject.words, *(name.lower() for name in cameras)}
    describes = not query.options and asks_for_a_description(words, in_view)
    prompt = Prompt(
        instruction=_INSTRUCTION,
        pictures=pack(pictures, around.settings.max_vlm_pictures),
        context=lines,
        text=question + ('' if describes or query.options else _WAY_OUT),
        needs_judgement=not describes,
        agent=around.world.agent,
    )
    reply, choice = generate_answer(context, prompt, grounds.draft)
    if describes and pictures and not grounds.kept(reply.finished):
        # A small model may garble a line of the map in place of looking.
        reply, choice = generate_answer(context, replace(prompt, context=()), grounds.draft)
    said = reply.finished
    if not said:
        raise Refusal('no_data', 'The VLM did not finish a sentence.')
    text = grounds.kept(said) if choice is None else said * grounds.allows(said)
    if not text and subject.unseen:
        raise Refusal('no_data', f"I find nothing in view that tells of '{subject.unseen}'.")
    if not text:
        raise Refusal('no_data', 'The VLM said nothing that the images and the map bear out.')
    around.warn(NoticeCode.VLM_ANSWER, 'This is what the VLM says; it was not measured.')
    verdict = verdict_of(text)
    if verdict is not None and reply.is_cut:  # What it had yet to say may have been a "but".
        raise Refusal('no_data', 'The VLM did not finish its answer.')
    if verdict is not None or choice is not None:  # Nothing says that it is not about clearance.
        context.check_age(fresh=True)
    nearest = sorted(shown if pictures else around.bodies, key=lambda b: b.position @ b.position)
    result = Result(
        facts=(facts.Verbatim(text),), bodies=bodies or nearest[:5], choice=choice, by_vlm=True
    )
    return result if verdict is None else result.judged(verdict)


def camera_pictures(context: Context, cameras: Sequence[str]) -> tuple[Picture, ...]:
    """Return whole images, each labelled with its camera and the way that it looks."""
    requests = [
        ViewRequest(name, f'{name} ({side_at(context.map.coverage.view_bearing(name))} view)')
        for name in cameras
    ]
    try:
        if requests and context.scene:
            return context.scene.views(context.around.world, requests, context.deadline)
        reason = 'no camera has one'
    except UnavailableError as error:
        reason = str(error)
    text = f'The VLM saw only the text map, and no images: {reason}.'
    context.notices.warn(NoticeCode.NO_IMAGES, text)
    return ()


def _cameras(
    words: tuple[str, ...], bodies: list[Body], around: Surroundings, coverage: CameraCoverage
) -> list[str]:
    """Return the working cameras that the question is about, or else all, front first."""
    working = [camera.name for camera in around.world.cameras if camera.state != 'missing']
    wanted = [view.camera for body in bodies if (view := largest_view(body))]
    wanted += [name for name in working if name.lower() in words]
    way = way_named(' '.join(word for word in words if word in SIDE_WORDS))
    if way and not wanted and around.world.cameras:
        cameras = coverage.cameras(way)
        if not any(camera.name in working for camera in cameras):
            raise Refusal('no_data', f'No working camera looks to the {way}.')
        wanted = [camera.name for camera in cameras]
    wanted = [name for name in dict.fromkeys(wanted) if name in working]
    return wanted or sorted(working, key=lambda name: abs(coverage.view_bearing(name)))


def _map_of(
    cameras: list[str], named: list[Body], around: Surroundings, coverage: CameraCoverage
) -> tuple[str, ...]:
    """Return the text map of what some cameras face; beside pictures, a few lines of it."""
    world = around.world
    if not cameras:
        return text_map_lines(world)
    faced, heading = list(around.bodies), []
    if any(c.name not in cameras and c.state != 'missing' for c in world.cameras):
        faced = [b for b in faced if any(coverage.in_view(b, name) for name in cameras)]
        heading = [f'The map is cut to what {" and ".join(cameras)} can see.']
    faced.sort(key=lambda body: body.position @ body.position)
    nearest_of_kind = {body.item.label: body for body in reversed(faced)}
    ranked = sorted(faced, key=lambda body: body is not nearest_of_kind[body.item.label])
    ids = {item.id for body in (*named, *ranked[:_MOST_LISTED]) for item in body.objects}
    listed = replace(world, objects=tuple(item for item in world.objects if item.id in ids))
    if more := dict.fromkeys(body.item.label for body in faced if body.item.id not in ids):
        heading.append(f'The map lists only the nearest, and has more of: {", ".join(more)}.')
    return *heading, *text_map_lines(listed)


def _shown(bodies: Sequence[Body], pictures: tuple[Picture, ...]) -> list[Body]:
    return [
        body
        for body in bodies
        if any(p.label.startswith(f'{v.camera} (') for v in body.item.views for p in pictures)
    ]
