"""Picks the option that says a result. An option's length and place are never signals."""

import math
from collections.abc import Sequence

from ego3d_ros.core.colours import COLOUR_WORDS
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import labels_for
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.search.words import terms_of
from ego3d_ros.query import ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.directions import towards, way_named
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.options import choose_bool, choose_number, strip_letters
from ego3d_ros.query.phrases import noun_phrase
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.map.fitter import colour_fit
from ego3d_ros.query.sources.rows import Body
from ego3d_ros.query.subjects import EGO, Selector
from ego3d_ros.query.tokens import tokenise

_NEAR_NS = 60 * NS_PER_S
_EVERYONE = ('both', 'all', 'everyone')
_SAME_WORDS = {
    'closer': 'nearer decrease decreases shrink shrinks',
    'farther': 'further increase increases grow grows',
    'neither': 'same unchanged',
    'still': 'parked stopped stationary standing static',
    'moving': 'driving walking',
}


def choose_option(context: Context, result: Result) -> int | None:
    """Return the index of the option that says a result, if there is one."""
    query = context.query
    if not query.options or result.choice is not None or result.by_vlm:
        return result.choice
    if result.status != 'ok' and result.value is None:
        return None
    options = strip_letters(query.options)
    attempts = (_by_truth, _by_agents, _by_time, _by_direction, _by_word, _by_object, _by_number)
    choices = (attempt(context, result, options) for attempt in attempts)
    return next((choice for choice in choices if choice is not None), None)


def _only(indices: Sequence[int]) -> int | None:
    return indices[0] if len(indices) == 1 else None


def _parser(context: Context) -> Parser:
    memory = context.records.memory if context.used_memory else None
    return Parser(Lexicon.of(context.world, memory.contents if memory else None), context.deadline)


def _by_truth(_: Context, result: Result, options: Sequence[str]) -> int | None:
    is_verdict = result.value and result.unit == 'bool'
    return choose_bool(options, bool(result.value and result.value.value)) if is_verdict else None


def _by_number(context: Context, result: Result, options: Sequence[str]) -> int | None:
    if result.value is None or result.unit == 'bool':
        return None
    return choose_number(options, result.value.value, result.unit, context.query.say_in)


def _by_agents(context: Context, result: Result, options: Sequence[str]) -> int | None:
    """Return the option that names just these agents: in this order, if several do."""
    if not result.agents or not context.used_memory:
        return None
    parser, agents = _parser(context), set(result.agents)
    offered = [parser.agents(option) for option in options]
    if result.agents in offered:
        return offered.index(result.agents)
    same = [at for at, named in enumerate(offered) if set(named) == agents]
    if not same and agents == set(context.records.memory.contents.agents):
        same = [at for at, option in enumerate(options) if option.lower().startswith(_EVERYONE)]
    return _only(same or [at for at, named in enumerate(offered) if named and set(named) <= agents])


def _by_time(context: Context, result: Result, _: Sequence[str]) -> int | None:
    """Return the narrowest option that holds a moment, or else one that is within a minute."""
    query, stamp_ns = context.query, result.time_ns
    if not isinstance(query, ir.When) or stamp_ns is None or not query.among:
        return None
    spans = [each.span for each in query.among]
    misses = [
        (max(span.start_ns - stamp_ns, stamp_ns + 1 - span.end_ns, 0), span.end_ns - span.start_ns)
        for span in spans
    ]
    # Options that name no day are listed once for each day.
    return misses.index(min(misses)) % len(query.options) if min(misses)[0] <= _NEAR_NS else None


def _by_direction(context: Context, result: Result, options: Sequence[str]) -> int | None:
    if result.bearing is None:
        return None
    absolute, facing_rad = result.bearing
    offs = sorted(
        (context.around.off_rad(way, absolute.value, facing_rad), at, way)
        for at, option in enumerate(options)
        if not any(letter.isdigit() for letter in option) and (way := way_named(option))
    )
    if not offs or offs[0][0] > math.pi / 2:
        return None
    if offs[1:] and offs[1][0] - offs[0][0] < 2 * (absolute.stddev or 0.0):
        context.notices.warn(NoticeCode.CLOSE_CALL, f'It could also be {towards(offs[1][2])}.')
    return offs[0][1]


def _by_word(context: Context, result: Result, options: Sequence[str]) -> int | None:
    """Return the one option that the first of the words, or failing that the next, covers best."""
    for text in filter(None, result.words):
        if text in COLOUR_WORDS:
            colours = [[w for w in tokenise(each) if w in COLOUR_WORDS][-1:] for each in options]
            fits = [colour_fit(each[0], '', text) if each else 0.0 for each in colours]
        elif text in _SAME_WORDS:
            same = {text, *_SAME_WORDS[text].split()}
            fits = [float(bool(same & {*tokenise(o)}) != ('not' in tokenise(o))) for o in options]
        else:
            said, offered = set(terms_of(text)), [set(terms_of(option)) for option in options]
            fits = [
                len(terms & said) / len(terms | said)
                if terms and (terms <= said or said <= terms)
                else 0.0
                for terms in offered
            ]
        if max(fits) > 0 and fits.count(max(fits)) == 1:
            return fits.index(max(fits))
    return None


def _by_object(context: Context, result: Result, options: Sequence[str]) -> int | None:
    """Return the one option that describes the object that was asked for."""
    query = context.query
    if not (
        result.bodies and context.world and isinstance(query, ir.Listing | ir.Choose | ir.Check)
    ):
        return None
    parser = _parser(context)
    if isinstance(query, ir.Check):
        claims = [parser.phrase(option, 'predicate') for option in options]
        return _only([at for at, c in enumerate(claims) if c and noun_phrase(c) in result.words])
    things = [parser.phrase(option) for option in options]
    if isinstance(query, ir.Choose):
        called = next(
            each for each in query.among if context.one(each).item.id == result.bodies[0].item.id
        )
        if called in things:
            return things.index(called)
    choices = set()
    for body in result.bodies if result.unit == 'count' else result.bodies[:1]:
        scores = [_score(context, body, thing) if thing else 0.0 for thing in things]
        if max(scores) > 0 and scores.count(max(scores)) == 1:
            choices.add(scores.index(max(scores)))
    return _only([*choices])


def _score(context: Context, body: Body, thing: Selector) -> float:
    if thing == EGO or not body.objects or not context.is_on_map(thing):
        return float(thing == EGO and not body.objects)
    if thing.rank or thing.id:
        return float(body in context.map.ties(thing))
    labels, unchecked = labels_for(thing.noun, [body.item.label])
    return context.map.fitter.fit(body, thing).score / (1 + bool(unchecked)) if labels else 0.0
