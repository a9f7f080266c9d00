"""The queries that the rules for requests make, where that takes more than one expression."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ego3d_ros.core.nouns import ANYTHING
from ego3d_ros.core.recall import ALWAYS
from ego3d_ros.query import ir
from ego3d_ros.query.directions import Way
from ego3d_ros.query.frontends.grammar.clauses import (
    Parts,
    dated,
    echo_of,
    fronted,
    in_its_tense,
    is_past,
    link_to,
    merged,
    subject_of,
)
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.frontends.grammar.premises import supposing
from ego3d_ros.query.frontends.grammar.site import as_it_stood, site_wide
from ego3d_ros.query.frontends.grammar.things import HIM, IT, Ordering, anchor, having, like
from ego3d_ros.query.subjects import (
    EGO,
    ME,
    ROBOT,
    Events,
    InPath,
    Near,
    Rank,
    Selector,
    Subject,
    Time,
    Towards,
    combine,
    is_from_robot,
    is_robots,
    subjects_in,
)

_OF_ANY_TIME = (
    ir.Exists, ir.Count, ir.Listing, ir.Where, ir.Distance, ir.Attribute, ir.Check, ir.Outnumber,
    ir.RobotStatus, ir.Direction,
)  # fmt: skip
_FINITE = frozenset(('is', 'are', 'am', 'was', 'were', 'did', 'do', 'does', 'has', 'have', 'had'))


def question(
    query: ir.Query,
    is_past: bool,
    premises: Sequence[Parts],
    times: Sequence[Parts],
    said: str,
    known: Lexicon,
) -> ir.Query | None:
    """Return a request under its premises, and at its time."""
    supposed, when = supposing(query, *premises), merged(*times)
    if supposed is None or when is None:
        return None
    # "If I moved 5 m, how far was it?" is not about the past.
    timed = in_time(supposed, when, is_past and not getattr(supposed, 'moves', ()))
    return timed and as_it_stood(site_wide(timed, said, known), said)


def with_tense(query: ir.Query, said: str) -> tuple[ir.Query, bool] | None:
    """Return a request, and whether it starts with "was". It must not then end in another tense."""
    verbs = [word for word in said.split() if word in _FINITE or word in ('will', 'would', 'can')]
    is_past = verbs[:1] in (['was'], ['were'])
    is_mixed = said.endswith((' was', ' were')) and not any(s.time for s in subjects_in(query))
    return None if is_mixed and not is_past else (query, is_past)


def in_time(query: ir.Query, when: Parts, is_past: bool) -> ir.Query | None:
    """Return a query with its subjects in the past, or `None` if it can only be about now."""
    changes: dict[str, Any] = {}
    subject = getattr(query, 'subject', None)
    if (when or is_past) and isinstance(query, ir.Order):
        return in_order(query.pick, *(dated(each, when) for each in query.among), like=query)
    if when or is_past:
        if subject is None or not (subject.time or isinstance(query, _OF_ANY_TIME)):
            return None
        changes['subject'] = dated(replace(subject, place=when.get('place', subject.place)), when)
        # "How far am I from where it was yesterday" is from where I am now.
        for name in ('origin', 'other') if is_past or not subject.time else ():
            changes |= {name: dated(vars(query)[name], when)} if name in vars(query) else {}
    return replace(query, **changes) if all(changes.values()) else None


def is_yes_or_no(query: ir.Query) -> bool:
    """Whether the answer to a query is one of the two."""
    match query:
        case ir.Check(fits=(_,)) | ir.Direction(among=(_,)) | ir.Contact(whether=True):
            return True
        case (
            ir.Changes(whether=True)
            | ir.Clear(asks='clear' | 'blocked')
            | ir.TravelTime(within_s=float())
        ):
            return True
    return isinstance(query, ir.Exists | ir.Outnumber | ir.Compare | ir.Fits)


def ends_of(first: Subject, second: Subject | None) -> Parts:
    """Name the ends of a line so that the robot, if it is one of them, is the origin."""
    second = like(second or EGO, first)
    if first == second != EGO and isinstance(first, Selector):  # "The car and the other car".
        return pair_of(replace(first, plural=True)) or {'subject': first, 'origin': first}
    return (
        {'subject': second, 'origin': EGO} if first == EGO else {'subject': first, 'origin': second}
    )


def pair_of(both: Selector) -> Parts | None:
    """Return the ends of the line between "the two cones"."""
    if not both.plural or is_robots(both) or both.number not in (0, 2):
        return None
    subject, origin = (replace(both, number=2, member=member) for member in (0, 1))
    return {'subject': subject, 'origin': origin}


def distance(ends: Parts, along: Any) -> ir.Query | None:
    """Return a distance. Between the truck and "the nearest car", nearness is to the truck."""
    ends = dict(ends)
    for one, other in (('subject', 'origin'), ('origin', 'subject')):
        is_nearest = getattr(ends[one], 'rank', None) == Rank('distance')
        is_nearest = is_nearest and not is_from_robot(ends[one])  # Such as one in a camera's view.
        if is_nearest and ends[other] != EGO and not getattr(ends[other], 'rank', None):
            ends[one] = replace(ends[one], rank=Rank('distance', origin=ends[other]))
    return None if ends['subject'] == EGO else ir.Distance(**ends, along=along)


def distance_along(way: Way, thing: Selector, origin: Selector | None) -> ir.Query | None:
    """Return a distance along an axis. "How far ahead is the car" means one that is ahead."""
    is_limited = way in ('front', 'back') and not anchor(origin)
    subject = combine(thing, having(Towards(way))) if is_limited else thing
    return ir.Distance(subject=subject, origin=origin or EGO, along=way) if subject else None


def longer_line(ends: Parts, other: Parts, more: bool) -> ir.Query | None:
    """Compare two distances that share one end."""
    shared = set(ends.values()) & set(other.values())
    rest = [end for line in (ends, other) for end in line.values() if end not in shared]
    return compare(rest[0], ('distance', more), rest[1], *shared) if len(rest) == 2 else None


def together(*things: Selector) -> Selector:
    """Return the first of some things, where the others are too."""
    first, *others = (replace(each, article='any', number=0, plural=False) for each in things)
    return replace(first, relations=(*first.relations, *map(Near, others)))


def anywhere(thing: Selector) -> Selector:
    """Return what a lost asker sees, without where it is from them."""
    return replace(thing, relations=tuple(r for r in thing.relations if getattr(r, 'origin', None)))


def halt(subject: Any, side: Any, way: Way | None) -> ir.Query | None:
    """Return a goal. Whoever is told to stop by a thing stops at the first that they come to."""
    if isinstance(subject, Selector) and subject not in (IT, HIM) and not is_robots(subject):
        first = replace(subject, article='that' if subject.article == 'the' else subject.article)
        subject, way = combine(first, having(Towards(way))) if way else first, None
    return None if way or subject in (None, EGO) else ir.Goal(subject=subject, side=side)


def any_of(
    thing: Any, fits: Selector | None = None, bounds: tuple[int, int | None] | None = None
) -> ir.Query | None:
    """Return the query of whether there are some things that fit."""
    if not isinstance(thing, Selector):
        return None
    low, high = bounds or (thing.number or None, None)
    subject = combine(replace(thing, number=0), fits or Selector())
    # That is about free space, which the known objects cannot vouch for.
    if subject and (low or 1, high) == (1, None) and subject.bare == having(InPath()):
        return ir.Clear(asks='blocked')
    return ir.Exists(subject=subject, at_least=low, at_most=high) if subject else None


def statement(
    thing: Subject,
    fits: Selector | None,
    others: tuple[Selector, ...] = (),
    bounds: tuple[int, int | None] | None = None,
) -> ir.Query | None:
    """Return the query of whether a thing, or any such thing, is as it is said to be."""
    if fits is None or not isinstance(thing, Selector):
        return None
    if is_robots(thing) and (thing != EGO or fits.details) and (fits.motion or fits.details):
        return None  # What a robot was doing is for the rules about clauses.
    is_open = (
        thing.article == 'any'
        or bounds
        or fits.place
        or fits.site
        or fits.bare == Selector(view='any')
    )
    if is_open and not others:
        return any_of(thing, fits, bounds)
    return ir.Check(subject=thing, fits=(fits, *others))


def still(thing: Selector, fits: Selector | None) -> ir.Query | None:
    """Return the query of whether a thing is still as it was. Out of view, it may well be."""
    fits = fits or Selector()
    if replace(fits, site=False, place='') != Selector() or is_robots(thing):
        return statement(thing, fits)
    return any_of(replace(thing, site=not is_from_robot(thing)), fits)


def shared(first: Selector, second: Selector) -> Selector:
    """In "more cars than vans on the left", the cars are on the left too."""
    is_placed = [bool(each.relations or each.view or each.place) for each in (first, second)]
    return (
        replace(second, noun=first.noun, colour=first.colour)
        if is_placed == [False, True]
        else first
    )


def outnumber(more: bool, first: Subject | None, second: Subject | None) -> ir.Query | None:
    """Return the query of whether there are more of the first, or fewer."""
    first, second = (first, second) if more else (second, first)
    return (
        ir.Outnumber(subject=first, other=second) if first and second and first != second else None
    )


def listing(thing: Selector | None, fits: Selector | None = None) -> ir.Query | None:
    """Return the query of what fits. In "what is it carrying", the last word is no detail."""
    subject = combine(thing or Selector(plural=True), fits or Selector())
    is_one = subject and (subject.id or (subject.noun != ANYTHING and not (thing and thing.plural)))
    is_verb = subject and is_one and any(re.fullmatch(r'\w+ing', d) for d in subject.details)
    return ir.Listing(subject=subject) if subject and not is_verb else None


def whoever(fits: Selector, known: Lexicon) -> Selector:
    """Of a fleet, "who is nearest to the truck" asks for a robot."""
    is_of_fleet = len(known.agents) > 1 and fits.rank and fits.rank.origin
    return Selector(noun=ROBOT if is_of_fleet else 'person')


def attribute(thing: Any, name: Any, exactly: Any, said: str) -> ir.Query | None:
    """Return the query of a property. How long a thing was parked is not its length."""
    is_time = thing and said.startswith(('how long was', 'how long were'))
    is_stay = is_time and (thing.motion or thing.place or thing.relations or thing.agents)
    if not thing or is_stay:
        return None
    is_agreed = exactly in (None, name) or name == 'size'
    return ir.Attribute(subject=thing, name=exactly or name) if is_agreed else None


def compare(first: Subject, order: Ordering, second: Subject, origin: Subject | None = None) -> Any:
    """Return the query of whether the first has more of a measure."""
    other, (measure, more) = like(second, first), order
    return ir.Compare(subject=first, other=other, measure=measure, more=more, origin=origin or EGO)


def choose(
    among: tuple[Subject, ...], order: Ordering, origin: Subject | None, of: Selector | None = None
) -> ir.Query | None:
    """Return the query of which has the most. In "which car, the red one...", `of` is the car."""
    if of and replace(of.bare, noun=ANYTHING) != Selector():
        return None
    kind = of if of and of.bare.noun != ANYTHING else among[0]
    among = tuple(like(thing, kind) for thing in among)
    return ir.Choose(among=among, measure=order[0], more=order[1], origin=origin or EGO)


def gets_closer(subject: Subject, origin: Subject, change: bool | str) -> ir.Query:
    """Return the query of how a distance would change."""
    farther = change if isinstance(change, bool) else None
    return ir.GetsCloser(subject=subject, origin=origin, farther=farther)


def whether(clause: Parts, said: str) -> ir.Query | None:
    """Return a clause as a question of yes or no."""
    words, links = said.split(), clause.get('links', ())
    if words[0] not in (*_FINITE, 'whether', 'if') or {'stay', 'stayed'} & set(words):
        return None
    if len(links) == 1 and links[0][0] in ('before', 'after') and 'event' not in links[0][1][0]:
        own = subject_of({'pick': 'first', **clause, 'links': ()})
        pair = (own, own and echo_of(own, links[0][1][0], 'first'))
        query = in_order('', *pair[:: 1 if links[0][0] == 'before' else -1])
        return query and replace(query, whether=True)
    if clause.get('pick') and len(clause.get('agents', ())) > 1 and 'or' in words:
        subject = subject_of({**clause, 'agents': ()})
        return ir.Who(subject=subject, among=clause['agents']) if subject else None
    subject = in_its_tense(clause, said)
    if isinstance(subject, Selector):
        return any_of(subject)
    if subject and clause.get('either'):
        return ir.Listing(subject=subject)
    # "Has it left?" asks how things stand now.
    is_leaving = (clause.get('event'), clause.get('edge')) == ('presence', 'end')
    if is_leaving and words[0] in ('has', 'have') and subject and subject.time == Time():
        subject = replace(subject, time=None)
    return ir.Exists(subject=subject) if subject else None


def how_often(clause: Parts, said: str, bounds: tuple[int, int | None]) -> ir.Query | None:
    """Return the query of whether something happened so many times."""
    query = whether(clause, said)
    is_event = isinstance(query, ir.Exists) and isinstance(query.subject, Events)
    return replace(query, at_least=bounds[0], at_most=bounds[1]) if query and is_event else None  # type: ignore[call-arg]


def who(clause: Parts | None, said: str, among: Parts | None) -> ir.Query | None:
    """Return the query of which robots. Whoever found a thing was the first to see it."""
    words = said.split()
    if clause is None or clause.keys() & {'agents', 'anyone'}:
        return None
    clause = {'pick': 'first' * bool({'found', 'discovered'} & set(words)), **clause}
    clause = {key: value for key, value in clause.items() if value != ''}
    clause |= {'others': True} if {'else', 'other'} & set(words[:2]) else {}
    if clause.get('event') == 'see' and not is_past(words):
        clause = {'span': ALWAYS, 'pick': 'last', **clause}
    subject = in_its_tense(clause, said)
    return ir.Who(subject=subject, among=among['agents'] if among else ()) if subject else None


def what(front: Selector | None, clause: Parts | None, said: str) -> ir.Query | None:
    """Return the query of what a robot did, or of what it saw, passed or stopped for."""
    if clause is None:
        return None
    if clause.get('event') in ('any', 'speech') and front is None:
        subject = in_its_tense(clause, said)
        return ir.Summarise(subject=subject) if subject else None
    if front is None and 'text' in clause and clause.keys() & {'agents', 'anyone'}:
        subject = in_its_tense(clause, said)  # "What did it deliver?" can only be quoted.
        return ir.Listing(subject=subject) if subject else None
    if clause.get('event', 'any') == 'any' and front == Selector(noun='thing') and 'pick' in clause:
        return ir.Listing(subject=subject) if (subject := subject_of(clause)) else None
    whole = None if 'text' in clause else fronted(front or Selector(plural=True), clause)
    return ir.Listing(subject=subject) if (subject := in_its_tense(whole, said)) else None


def where(clause: Parts | None, said: str) -> ir.Query | None:
    """Return the query of where. Before or after something else, a robot's place is what counts."""
    if clause is None:
        return None
    kinds = [kind for kind, _ in clause.get('links', ())]
    is_robot = clause.get('event', 'any') in ('any', 'visit') and 'near' not in clause
    if is_robot and kinds in (['before'], ['after']):
        side = {'pick': 'last'} if kinds == ['before'] else {'pick': 'first', 'edge': 'start'}
        clause = {**side, **clause, 'event': 'visit'}
    elif is_robot and ('been' in said.split() or clause.get('pick') in ('most', 'least')):
        clause = {**clause, 'event': 'visit'}
    subject = in_its_tense(clause, said)
    if isinstance(subject, Events) and subject.event == 'any' and not subject.negated:
        subject = Selector(
            noun=ROBOT, agents=subject.agents, others=subject.others, time=subject.time
        )
    return ir.Where(subject=subject) if subject else None


def own(said: str) -> Parts:
    """Return the asker as the doer, if the words say "my"."""
    return {'agents': (ME,)} if {'my', 'your'} & set(said.split()) else {}


def in_order(pick: Any, *events: Any, like: ir.Order | None = None) -> ir.Order | None:
    """Return the query of which event came first."""
    query = like or ir.Order(among=(), pick=pick)
    return replace(query, among=events) if events and all(events) else None


def with_anchor(clause: Parts, other: Parts) -> tuple[Any, ...]:
    """Return the events of a clause and of one that leaves things to it."""
    first = subject_of(clause)
    link = first and link_to('before', [other], first)
    return (first, *link.subjects) if link else ()


def alternatives(clause: Parts | None, other: Parts) -> ir.Query | None:
    """Read "did it reach the yard or the gate first"."""
    if clause is None or 'event' in other or clause.get('pick') not in ('first', 'last'):
        return None
    first = subject_of({**clause, 'pick': ''})
    return in_order(clause['pick'], first, first and echo_of(first, other, ''))
