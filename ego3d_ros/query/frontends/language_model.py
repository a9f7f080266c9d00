"""A language model writes the query for what the grammar refuses. Code checks it, and runs it."""

import json
import math
import re
from dataclasses import replace

from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.nouns import ANYTHING
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.core.vlm import Vlm
from ego3d_ros.memory.search.words import terms_of, words_of
from ego3d_ros.query import ir
from ego3d_ros.query.directions import COMPASS, SIDES
from ego3d_ros.query.frontends.english import Reading
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon, squeezed
from ego3d_ros.query.frontends.grammar.terminals import ORDINALS
from ego3d_ros.query.frontends.model_prompt import WITHHELD, planning_prompt
from ego3d_ros.query.ir_json import query_to_json, read_query
from ego3d_ros.query.render.paraphrase import paraphrase, stated
from ego3d_ros.query.subjects import ME, ROBOT, Node, Time, parts_of, subjects_in
from ego3d_ros.query.tokens import tokenise
from ego3d_ros.query.units import UNITS, quantities

_ROUNDING = 0.02


def plan_with_model(
    question: Question, known: Lexicon, vlm: Vlm, deadline: Deadline
) -> Reading | None:
    """Return the model's query, or `None` if it wrote none that says the question and no more."""
    zone = known.calendar.zone
    last = read_query(question.query, zone) if question.query else None
    last = last and replace(last, **{name: getattr(ir.Query, name) for name in WITHHELD['Query']})
    prompt = planning_prompt(question, known, query_to_json(last) if last else '')
    try:
        written = vlm.generate(prompt, deadline)
        reply = json.loads(written.text)
        queries = [read_query(json.dumps(reply[k]), zone) for k in ('query', 'then') if k in reply]
        query, is_complete = queries[0], reply['complete'] is True
    except (InputError, ValueError, LookupError, TypeError):  # `describe` too, having no text.
        return None
    if not (is_complete and _is_faithful(tuple(queries), question.text, known, last)):
        return None
    said = '; and '.join(paraphrase(each, known.calendar) for each in queries)
    notice = Notice(NoticeCode.VLM_PLAN, f'I took the question to ask {said}.')
    notices = notice, *written.warnings
    return Reading(replace(query, then=queries[1]) if queries[1:] else query, notices)  # type: ignore[arg-type]


def doubted(answer: Answer, query: ir.Query, text: str) -> Answer:
    """Take back a "not found" for words that the model chose: the asker may have meant others."""
    said = (getattr(each, 'text', '') or getattr(each, 'noun', '') for each in subjects_in(query))
    words = terms_of(' '.join(each for each in said if each not in (ANYTHING, ROBOT)))
    if answer.status != 'not_found' or set(words) <= set(terms_of(text)):
        return answer
    doubt = f'{answer.text} That may not be what you asked.'
    return replace(answer, status='unsupported', text=doubt, value=None, unit='', choice=None)


def _is_faithful(
    queries: tuple[ir.Query, ...], text: str, known: Lexicon, last: ir.Query | None
) -> bool:
    """Whether every number and name was given, and every measurement that was is used."""
    words, values = tokenise(text), _values(queries)
    written = [(n * UNITS.get(u, ('', 1))[1], UNITS.get(u, ' ')[0]) for n, u in quantities(words)]
    given = [n for n, _ in written]
    ordinals = [n for n, word in enumerate(ORDINALS, 1) if word in words]
    ordinals += map(int, re.findall(r'\b(\d{1,9})(?:st|nd|rd|th)\b', text))
    kept = _values(last)
    for part in parts_of(queries, Node):
        withheld = (WITHHELD.get(each.__name__, set()) for each in type(part).__mro__)
        if isinstance(part, ir.Baseline) or any(stated(part).keys() & each for each in withheld):
            return False
    for name, value in values - kept:
        if isinstance(value, str):
            is_given = _is_named(name, value, text, known)
        elif name in ('start', 'end'):
            is_given = name == 'end' or value < to_seconds(known.calendar.now_ns)
        else:
            # "More than 3" is at least 4, "none" is at most 0, and "turn left" names its angle.
            free: dict[str, list[float]] = {
                'at_least': [0, 1, *(n + 1 for n in given)],
                'at_most': [0, *(n - 1 for n in given)],
                'turn': [math.pi / 2, math.pi], 'nth': [1, *ordinals], 'number': [1],
                'member': [0, 1],
            }  # fmt: skip
            is_given = _is_among(value, given + free.get(name, []))
        if not is_given:
            return False
    numbers = [value for _, value in values if not isinstance(value, str)]
    is_timed = any(each.start or each.end for each in parts_of(queries, Time))
    return all(_is_among(n, numbers) or u == ' ' or (u == 's' and is_timed) for n, u in written)


def _is_named(field: str, value: str, text: str, known: Lexicon) -> bool:
    if field in ('agents', 'viewers', 'whether', 'among'):
        # The end of a name will do, as in "robots A and B".
        is_said = squeezed(value) in squeezed(text) or {*words_of(value)[-1:]} <= {*words_of(text)}
        return value in (ME, known.asker, *SIDES, *COMPASS) or (is_said and value in known.agents)
    is_known = field == 'place' and value in known.places
    return field not in ('id', 'place') or is_known or squeezed(value) in squeezed(text)


def _values(query: object) -> set[tuple[str, str | float]]:
    """Return each name and number in a query, after the name of its field."""
    return {
        (name, each)
        for part in parts_of(query, Node)
        for name, value in stated(part).items()
        for each in (value if isinstance(value, tuple) else (value,))
        if type(each) in (str, int, float)
    }


def _is_among(value: float, others: list[float]) -> bool:
    tolerance = 0 if isinstance(value, int) else _ROUNDING
    return any(math.isclose(abs(value), abs(each), rel_tol=tolerance) for each in others)
