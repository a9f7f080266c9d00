"""The whole grammar: premises and times around one request, which is made of phrases."""

from dataclasses import replace
from functools import cache

from ego3d_ros.query import ir
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.clauses import Parts, add_clauses, dated, merged
from ego3d_ros.query.frontends.grammar.conditions import add_conditions
from ego3d_ros.query.frontends.grammar.phrases import add_phrases
from ego3d_ros.query.frontends.grammar.premises import Premise, add_premises, supposing
from ego3d_ros.query.frontends.grammar.relations import add_relations
from ego3d_ros.query.frontends.grammar.requests.comparisons import add_comparisons
from ego3d_ros.query.frontends.grammar.requests.distances import add_distances
from ego3d_ros.query.frontends.grammar.requests.driving import add_free_space, add_travel
from ego3d_ros.query.frontends.grammar.requests.goals import add_goals
from ego3d_ros.query.frontends.grammar.requests.past import add_past
from ego3d_ros.query.frontends.grammar.requests.places import add_places
from ego3d_ros.query.frontends.grammar.requests.sets import add_attributes, add_sets
from ego3d_ros.query.frontends.grammar.times import add_times
from ego3d_ros.query.frontends.grammar.words import add_words
from ego3d_ros.query.subjects import subjects_in

_OF_ANY_TIME = (
    ir.Exists,
    ir.Count,
    ir.Listing,
    ir.Where,
    ir.Distance,
    ir.Attribute,
    ir.Check,
    ir.Outnumber,
)


def in_time(query: ir.Query, parts: Parts | None, is_past: bool) -> ir.Query | None:
    """Return a query with its subjects in the past, or `None` if it can only be about now."""
    if parts is None or not (parts or is_past):
        return parts if parts is None else query
    if isinstance(query, ir.Order):
        among = tuple(dated(each, parts) for each in query.among)
        return replace(query, among=tuple(filter(None, among))) if all(among) else None
    subject = getattr(query, 'subject', None)
    is_dated = subject is not None and subject.time is not None
    if subject is None or not (is_dated or isinstance(query, (*_OF_ANY_TIME, ir.RobotStatus))):
        return None
    changes = {}
    for name in ('subject', 'origin', 'other'):
        each = getattr(query, name, None)
        # "How far am I from where it was yesterday" is from where I am now.
        if each and (name == 'subject' or is_past or not is_dated):
            place = {'place': parts['place']} if name == 'subject' and 'place' in parts else {}
            changes[name] = dated(replace(each, **place), parts)
    return replace(query, **changes) if all(changes.values()) else None


def _tensed(it: ir.Query, said: str) -> tuple[ir.Query, bool] | None:
    verbs = [
        word
        for word in said.split()
        if word in ('is', 'are', 'am', 'was', 'were', 'did', 'do', 'does', 'will', 'would', 'can')
    ]
    is_past = verbs[:1] in (['was'], ['were']) and not getattr(it, 'moves', ())
    is_mixed = (
        not is_past
        and said.endswith((' was', ' were'))
        and not any(s.time for s in subjects_in(it))
    )
    return None if is_mixed else (it, is_past)


def _question(
    before: tuple[Premise, ...],
    early: tuple[Parts, ...],
    it: tuple[ir.Query, bool],
    late: tuple[Parts, ...],
    after: tuple[Premise, ...],
) -> ir.Query | None:
    query = supposing(it[0], before + after)
    # "If I moved 5 m, how far was it?" is not about the past.
    return query and in_time(
        query, merged(*early, *late), it[1] and not getattr(query, 'moves', ())
    )


def _asides(grammar: Grammar) -> None:
    know = '(know | remember | recall | tell | see)'
    grammar.add(
        'opening',
        '(hey | hi | hello | ok | okay | yo) [there | robot | car] | so | and | well | now | oh | ah'
        '| excuse me | robot | then | [quick] question | (can | could | would | will) you [mind]'
        f'| do you [happen to] {know} | any idea | give | provide | let us | try [to | and]'
        '| (tell | telling | give | giving | show | remind | help) (me | us) | let (me | us) know'
        '| i (wonder | am wondering | was wondering | am curious) | if | whether | about | say'
        f'| (i | we) (want | need | would like | have) [you] [to [{know}]] | is it (true | possible) (that | to)'
        '| estimate | measure | calculate | compute | determine | report | check | work out | get'
        '| find [out] | figure out | (confirm | verify | make sure) [that] | an (estimate | estimation) of',
        cost=0.01,
    )
    grammar.add(
        'closing',
        'thanks [a lot] | thank you | for (me | us) | in total | altogether | total | at all | or not | then'
        '| yes or no | true or false | in a straight line | as the crow flies'
        '| do you think | would you say | in (the | this) (room | scene | image | picture | photo)'
        '| at (my | our | the | this | its) (current | present) speed | at this (speed | rate)'
        '| (answer | reply | respond) [with | in] [a | the | one] [single]'
        '(yes or no | number | word | letter) [only] | answer | give the answer',
        cost=0.01,
    )


@cache
def grammar() -> Grammar:
    """Return the grammar, which is built when it is first needed."""
    rules = Grammar()
    for add_rules in (
        add_words, add_times, add_phrases, add_relations, add_clauses, add_premises, add_distances,
        add_travel, add_places, add_goals, add_comparisons, add_sets, add_attributes,
        add_free_space, add_past, add_conditions, _asides,
    ):  # fmt: skip
        add_rules(rules)
    rules.add('tensed', '<it:request>', _tensed)
    rules.add('early', '<it:when>', cost=0.5)
    rules.add('early', '(in | at) <place:place>', lambda place: {'place': place})
    rules.add(
        'question',
        '<opening>* <before:premise>* <early:early>* <opening>* <it:tensed> <late:when>*'
        '<after:premise>* <closing>*',
        _question,
    )
    return rules
