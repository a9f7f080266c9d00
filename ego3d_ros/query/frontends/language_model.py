"""A VLM plans the questions that the grammar cannot read. Its plan is checked before it is used."""

import json
import math
from typing import Any

from pydantic import ValidationError

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.vlm import Prompt, Vlm
from ego3d_ros.query import ir as plans
from ego3d_ros.query.frontends.english import Parser, Reading
from ego3d_ros.query.frontends.grammar.chart import Text
from ego3d_ros.query.frontends.grammar.words import WORDS
from ego3d_ros.query.frontends.intents import CUES, cued_kinds
from ego3d_ros.query.nouns import singular
from ego3d_ros.query.subjects import EGO, Thing
from ego3d_ros.query.units import UNITS, quantities

# The fields that a VLM fills. Whatever else a question says is then left over, and refused.
_OFFERED: dict[str, tuple[type[plans.Plan], tuple[str, ...]]] = {
    'distance': (plans.Distance, ('target', 'origin')),
    'travel_time': (plans.TravelTime, ('target', 'origin', 'speed_mps')),
    'direction': (plans.Direction, ('target',)),
    'where': (plans.Where, ('target',)),
    'compare': (plans.Compare, ('first', 'second', 'measure', 'more')),
    'choose': (plans.Choose, ('among', 'measure', 'more')),
    'count': (plans.Count, ('target',)),
    'exists': (plans.Exists, ('target',)),
    'find': (plans.Find, ('target',)),
    'attribute': (plans.Attribute, ('target', 'name')),
    'contact': (plans.Contact, ('target',)),
    'clear': (plans.Clear, ('distance_m',)),
}
_ATTRIBUTE_CUES = {
    'speed': 'fast speed velocity pace quick quickly rapidly', 'height': 'tall height',
    'width': 'wide width', 'colour': 'colour color',
}  # fmt: skip
_OTHER_WORDS = {
    'distance': 'between and from lies lie sits stands much big large straight line',
    'travel_time': 'take takes from get go drive travel trip journey speed at much would will need',
    'direction': 'in lies lie look turn should which on',
    'where': 'sits sit stands at',
    'compare': 'than compared with away',
    'choose': 'or and which one between away two',
    'count': 'there total in see are',
    'exists': 'happen chance by',
    'find': 'which one',
    'attribute': 'at moving going driving travelling traveling along',
    'contact': 'long time soon until before into with will left have much',
    'clear': 'way path road lane route ahead front in for next',
}
_HARMLESS = """
    a an the that this is are am be do does can could would you your i me my we us our robot ego
    what how it its of to for tell give know like want need wonder wondering curious get got let
    estimate measure check work figure out find say show read reading rough estimated idea guess
    hey hi hello ok so well sorry thanks thank mind telling if whether about some sort kind here
    mate buddy folks quick question care enlighten fancy dear good sir perhaps maybe possibly
"""


def plan_with_vlm(
    question: str, parser: Parser, vlm: Vlm, deadline: Deadline, agent: str
) -> Reading | None:
    """Return the VLM's plan, if it accounts for every word of the question."""
    words = parser.words(question)
    kinds = cued_kinds(words)
    if not kinds:
        return None
    forms = '\n'.join(
        f'{kind}({", ".join(_OFFERED[kind][1])}): {_OFFERED[kind][0].__doc__}' for kind in kinds
    )
    prompt = Prompt(
        instruction='Turn a question to a robot into a plan in JSON. Copy each phrase for a thing '
        f'from the question, whole. Call the asker "robot". Units are SI. The plans are:\n{forms}',
        text=question,
        schema=plan_schema(kinds),
        max_tokens=160,
        needs_judgement=True,
        agent=agent,
    )
    try:
        document = json.loads(vlm.generate(prompt, deadline))
        model, names = _OFFERED[document['kind']]
        plan = model.model_validate({name: document[name] for name in names}, context=parser.phrase)
    except (ValueError, ValidationError, KeyError, TypeError):
        return None
    if document['kind'] not in kinds or not _accounts_for(plan, document['kind'], words):
        return None
    unit = next((word for word in words if word in UNITS and not quantities(words)), '')
    notice = Notice(
        NoticeCode.VLM_PLAN, 'The VLM read this question; check that the answer is to it.'
    )
    return Reading(plan.model_copy(update={'say_in': unit}), (notice,))


def plan_schema(kinds: list[str]) -> dict[str, Any]:
    """Return the JSON schema of some kinds of plan."""
    forms = []
    for kind in kinds:
        model, offered = _OFFERED[kind]
        properties = model.model_json_schema()['properties']
        names = ['kind', *offered]
        forms.append({
            'type': 'object',
            'properties': {name: _bare(properties[name]) for name in names},
            'required': names,
            'additionalProperties': False,
        })  # fmt: skip
    return forms[0] if len(forms) == 1 else {'anyOf': forms}


def _bare(schema: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key not in ('title', 'default')}


def _accounts_for(plan: plans.Plan, kind: str, words: tuple[str, ...]) -> bool:
    """Whether the plan's phrases and numbers are the question's, and nothing else matters."""
    values = [item for _, v in plan for item in (v if isinstance(v, tuple) else (v,))]
    things = [value for value in values if isinstance(value, Thing) and value != EGO]
    if getattr(plan, 'target', None) == EGO and kind != 'attribute':
        return False
    rest, places = [singular(word) for word in words], []
    for thing in things:
        phrase = [singular(word) for word in thing.said.replace("'s", " 's").split()]
        start = next((i for i in range(len(rest)) if rest[i : i + len(phrase)] == phrase), None)
        if start is None:
            return False
        rest[start : start + len(phrase)] = [''] * len(phrase)
        places.append(start)
    left = tuple(word for word, unused in zip(words, rest, strict=True) if unused)
    stated = [value * UNITS.get(unit, ('', 1.0))[1] for value, unit in quantities(left)]
    planned = [value for value in values if isinstance(value, float)]
    if len(stated) != len(planned) or not all(
        math.isclose(a, b, rel_tol=0.02) for a, b in zip(stated, planned, strict=True)
    ):
        return False
    allowed = {*f'{_HARMLESS} {CUES[kind]} {_OTHER_WORDS[kind]}'.split(), *UNITS}
    if not all(word in allowed or quantities((word,)) for word in left):
        return False
    return _roles_fit(plan, left, places)


def _roles_fit(plan: plans.Plan, left: tuple[str, ...], places: list[int]) -> bool:
    if isinstance(plan, plans.Attribute):
        return bool(set(_ATTRIBUTE_CUES.get(plan.name, '').split()) & set(left))
    if isinstance(plan, plans.Compare | plans.Choose):
        orders = {
            WORDS.parse(rule, Text((word,)))
            for word in left
            for rule in ('comparative', 'superlative')
        }
        in_order = isinstance(plan, plans.Choose) or ('than' in left and places == sorted(places))
        return orders - {None} == {(plan.measure, plan.more)} and in_order and len(places) > 1
    if isinstance(plan, plans.Find):
        return not {'closest', 'nearest', 'farthest', 'furthest'} & set(left)
    if isinstance(plan, plans.TravelTime):
        return plan.speed_mps is not None or plan.origin == EGO
    return not isinstance(plan, plans.Clear) or not {'blocked', 'obstructed'} & set(left)
