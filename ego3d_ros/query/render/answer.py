"""Turns a result into an answer: its sentence, its evidence, and the option that says it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ego3d_ros.core.answer import Answer, Evidence
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.records import Record
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.query import facts
from ego3d_ros.query.context import Context
from ego3d_ros.query.operators.bounds import within_bounds
from ego3d_ros.query.phrases import capitalised
from ego3d_ros.query.render.choices import choose_option
from ego3d_ros.query.render.map_sentences import map_sentence
from ego3d_ros.query.render.record_sentences import record_sentence
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.rows import Body, records_of
from ego3d_ros.query.units import spoken

_CAVEATS = (
    NoticeCode.VLM_PLAN,
    NoticeCode.WORDS_IGNORED,
    NoticeCode.NOT_TRACKED,
    NoticeCode.NOT_IN_VIEW,
    NoticeCode.CAMERA_MISSING,
    NoticeCode.NOT_LOOKED_FOR,
    NoticeCode.UNVERIFIED,
    NoticeCode.OTHER_REFERENT,
    NoticeCode.BY_APPEARANCE,
    NoticeCode.DETAIL_PRUNED,
    NoticeCode.PARTLY_READ,
    NoticeCode.STALE_MAP,
    NoticeCode.CLOCK_SKEW,
)
"""Warnings that change what a sentence means, and so are said in it too."""


def render(context: Context, result: Result) -> Answer:
    """Return the answer that tells a result."""
    result = within_bounds(context, result)
    pose, value, at = result.pose, result.value, result.at
    if pose is None and at and at.objects and np.isfinite(at.position).all():
        pose = context.around.pose_at(at.position)
    choice = choose_option(context, result)
    if context.query.options and choice is None and result.status == 'ok':
        context.notices.warn(NoticeCode.NO_OPTION, 'None of the options says this.')
    seen_ns = at.source.stamp_ns if at and at.source else pose and pose.stamp_ns
    return Answer(
        status=result.status,
        text=_text(context, result),
        value=None if value is None else float(value.value),
        stddev=None if value is None else value.stddev,
        unit=result.unit,
        choice=choice,
        pose=pose,
        time_ns=result.time_ns or seen_ns or None,
        method='vlm' if result.by_vlm else '',
        evidence=result.evidence or cited(context, result.bodies, result.records),
    )


def _text(context: Context, result: Result) -> str:
    remembered = dict.fromkeys(body.source for body in result.bodies[:3] if body.source)
    unseen = (facts.NotInView(each, bool(context.world)) for each in context.not_in_view)
    told = [*dict.fromkeys(unseen), *result.facts, *remembered]
    words = [map_sentence(context, result, f) or record_sentence(context, result, f) for f in told]
    for body in result.bodies[:3] if not result.by_vlm else ():
        seen_ns, now_ns = body.item.last_seen_ns, context.around.world.stamp_ns
        if not body.item.views and seen_ns is not None and seen_ns < now_ns:
            age = spoken(to_seconds(now_ns - seen_ns), 's')
            words.append(f'{capitalised(body.name)} was last seen {age} ago.')
    is_known = result.status == 'ok' or any(getattr(each, 'gone', None) for each in told)
    is_verdict = result.unit == 'bool' and is_known and not result.by_vlm
    if is_verdict and result.value and not isinstance(told[0], facts.Names):
        words.insert(0, 'Yes.' if result.value.value else 'No.')
    return ' '.join(words)


def cited(
    context: Context, bodies: Sequence[Body], records: Sequence[Record] = ()
) -> tuple[Evidence, ...]:
    """Return the evidence of objects and records, and of the records that fixed the time."""
    objects = context.around.evidence(*bodies) if bodies else ()
    if not context.used_memory:
        return objects
    memory = context.records.memory
    own = memory.cite([*(body.source.piece.record for body in bodies if body.source), *records])
    ids = {each.id for each in own}
    anchors = [e for e in memory.cite(records_of(context.records.anchors)[:3]) if e.id not in ids]
    own = (*own[: max(memory.limit - len(anchors), 1)], *anchors)
    return (*own, *objects) if bodies and bodies[0].source else (*objects, *own)


def with_caveats(answer: Answer, notices: Sequence[Notice]) -> Answer:
    """Return an answer whose sentence also says what limits it."""
    said = (n.text for n in notices if n.code in _CAVEATS and n.text not in answer.text)
    return replace(answer, text=' '.join([answer.text, *dict.fromkeys(said)]))
