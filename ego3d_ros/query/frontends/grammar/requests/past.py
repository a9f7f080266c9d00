"""Requests about clauses: when, where, who, whether, how long and how often."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ego3d_ros.query import ir
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.clauses import (
    SEE,
    WHICH_ROBOT,
    Parts,
    dated,
    echo_of,
    is_past,
    merged,
    subject_of,
)
from ego3d_ros.query.frontends.grammar.requests.shared import WHAT_IS
from ego3d_ros.query.subjects import EGO, ME, ROBOT, Events, Selector, Subject, Time, is_robots

_PLACES = '(place | places | location | locations | area | areas | zone | zones | room | rooms)'
_COUNT = f'(how many | {WHAT_IS} [total] number of | count [how many])'
_THESE = '[of] (the following | these | them | the) [events | things]'
_WHO = f'(who | [by] whom | (which | what) {WHICH_ROBOT} | (list | name) [all] [the] {WHICH_ROBOT} [that | which | who])'


def asking(build: Callable[[Any], ir.Query | None], **fixed: Any) -> Callable[..., ir.Query | None]:
    """Return the action that builds a query from the subject of a clause `it`, in its tense."""

    def action(it: Parts, said: str, more: Parts | None = None) -> ir.Query | None:
        past = is_past(said.split())
        subject = subject_of(merged(it, more or {}, fixed), past=past or bool(fixed.get('past')))
        # What is here and now is for the other requests, which know more about it.
        if subject is None or (not past and subject.time is None and not _is_of_fleet(subject, it)):
            return None
        if isinstance(subject, Selector) and subject.time is None and not subject.place:
            return None
        return build(subject)

    return action


def _is_of_fleet(subject: Subject, parts: Parts) -> bool:
    if isinstance(subject, Selector):
        return bool(subject.place)
    is_own = subject.agents == (ME,) and subject.event in (
        'moving',
        'stopped',
        'any',
        'turn',
        'pass',
    )
    return subject.event != 'displacement' and not is_own


def _whether(it: Parts, said: str) -> ir.Query | None:
    words = said.split()
    if words[0] not in (
        'did',
        'has',
        'have',
        'had',
        'was',
        'were',
        'is',
        'are',
        'am',
        'does',
        'whether',
        'if',
    ):
        return None
    kind, (other, *_) = it.get('links', [('', [{}])])[0]
    if kind in ('before', 'after') and 'event' not in other and len(it['links']) == 1:
        return _race(it, other, kind)
    if it.get('pick') and len(it.get('agents', ())) > 1 and 'or' in words:
        subject = subject_of({key: value for key, value in it.items() if key != 'agents'})
        return subject and ir.Who(subject=subject, among=it['agents'])
    query = asking(lambda subject: ir.Exists(subject=subject))(it, said)
    if isinstance(query, ir.Exists):
        subject = query.subject
        # "Has it left?" asks how things stand now.
        if (
            words[0] in ('has', 'have')
            and subject.time == Time()
            and it.get('event') == 'presence'
            and it['edge'] == 'end'
        ):
            return replace(query, subject=replace(subject, time=None))
        if isinstance(subject, Selector) and subject.number:
            return replace(query, subject=replace(subject, number=0), at_least=subject.number)
    return query


def _race(it: Parts, other: Parts, kind: str) -> ir.Query | None:
    own = subject_of({'pick': 'first', **{key: v for key, v in it.items() if key != 'links'}})
    rival = own and echo_of(own, other, first=True)
    if own is None or rival is None:
        return None
    return ir.Order(among=(own, rival) if kind == 'before' else (rival, own), whether=True)


def _where(subject: Subject) -> ir.Query:
    if isinstance(subject, Events) and subject.event == 'any' and subject.time:
        links = [link.link for link in subject.time.links]
        if links in (['before'], ['after']) and not subject.pick:
            time = replace(subject.time, pick='last' if links == ['before'] else 'first')
            subject = replace(subject, time=time, event='visit')
        elif subject.pick in ('most', 'least'):
            subject = replace(subject, event='visit')
    if (
        isinstance(subject, Events)
        and subject.event == 'visit'
        and subject.time
        and not subject.edge
    ):
        if [link.link for link in subject.time.links] == ['after']:
            subject = replace(
                subject, edge='start'
            )  # The place that it was in is not where it went.
    if isinstance(subject, Events) and subject.event == 'any' and not subject.negated:
        return ir.Where(
            subject=Selector(
                noun=ROBOT, agents=subject.agents, others=subject.others, time=subject.time
            )
        )
    return ir.Where(subject=subject)


def _fronted(front: Selector, it: Parts) -> Parts | None:
    """Put "what" or "how many trucks" back as the object that its clause lacks."""
    event, given = it.get('event'), it.get('object', Selector())
    if event == 'text':
        return (
            {**it, 'text': f'{it["text"]} {front.noun}', 'object': front}
            if it.keys() & {'agents', 'anyone'}
            else None
        )
    is_transitive = event in ('see', 'pass') or (event == 'stopped' and 'object' in it)
    return {**it, 'object': front} if is_transitive and given == Selector() else None


def _times(grammar: Grammar) -> None:
    units = '(seconds | minutes | hours)'
    grammar.add(
        'request',
        '(when | [at | on | in | during] (what | which) (time | day | date | hour)) <it:clause>'
        '| (when | what time) <be> <more:pick> [that | when] <it:clause>',
        asking(lambda subject: ir.When(subject=subject), past=True),
    )
    grammar.add(
        'request',
        f'how (long | many {units}) (ago | [has it been | is it] since) <it:clause>',
        asking(lambda subject: ir.When(subject=subject, ago=True), past=True),
    )
    grammar.add(
        'request',
        f'[for] (how long | how much time | how many {units}) <it:clause>',
        asking(lambda subject: ir.Duration(subject=subject), past=True),
        cost=0.1,
    )
    grammar.add(
        'request',
        f'(how long | how much time | how many {units}) did it take [for] <more:doer> to <it:doing>',
        asking(lambda subject: ir.Duration(subject=subject)),
    )
    grammar.add_each(
        'state_noun',
        {
            'charging': 'charging | charge',
            'moving': 'driving | travel',
            'stopped': 'idle | waiting',
        },
    )
    grammar.add(
        'request',
        f"{WHAT_IS} [<doer:agents> ['s]] [total] <event:state_noun> time [(for | of) <doer:agents>]",
        lambda event, doer=None: ir.Duration(
            subject=Events(event=event, **(doer or {}), time=Time())
        ),
    )
    grammar.add(
        'request',
        f'([on] {_COUNT} [separate | different] (times | occasions) | how (often | frequently)) <it:clause>',
        asking(lambda subject: ir.Count(subject=subject, what='times'), past=True),
    )
    grammar.add_each('countable', {
        ('event', 'turn'): 'turns', ('event', 'stopped'): 'stops', ('event', 'visit'): 'visits | trips',
    })  # fmt: skip
    grammar.add(
        'request',
        f'{_COUNT} [<way:sideways>] <kind:countable> [to <place:place>] <mid>* <doer:doer> (make | made | take | taken | do) [to <place:place>]',
        lambda kind, doer, **more: ir.Count(
            subject=subject_of({**doer, 'event': kind[1], **more}), what='times'
        ),
    )


def _who(
    it: Parts, said: str, more: Parts | None = None, among: Parts | None = None
) -> ir.Query | None:
    words = said.split()
    if it.keys() & {'agents', 'anyone'} or ('fits' in it):
        return None
    found = (
        {'pick': 'first'}
        if {'found', 'discovered'} & set(words) and 'pick' not in {**it, **(more or {})}
        else {}
    )
    others = {'others': True} if {'else', 'other'} & set(words[:2]) else {}
    parts = merged(it, more or {}, found, others)
    if parts and parts.get('event') == 'see' and not is_past(words):
        parts = None if parts.get('place') and 'object' not in parts else parts
        subject = subject_of(parts, past=False)
        return subject and ir.Who(subject=replace(subject, time=Time(pick='last')))
    names = among['agents'] if among else ()
    return parts and asking(lambda subject: ir.Who(subject=subject, among=names))(parts, said)


def _agents(grammar: Grammar) -> None:
    def counted(subject: Subject) -> ir.Query:
        return ir.Count(subject=subject, what='agents')

    one = f'[one | person | {WHICH_ROBOT}] (to | that | who)'
    among = '[[out of | among] <among:agents>]'
    grammar.add(
        'request', f'{_WHO} [else] [<be> <more:pick> {one}] <it:doing> {among}', _who, cost=0.05
    )
    grammar.add('request', '(which of <among:agents>) <it:doing>', _who)
    grammar.add('request', f'in (what | which) order did [the] {WHICH_ROBOT} <it:doing>', _who)
    grammar.add(
        'request',
        f'<be> <name:agent> <more:pick> {one} <it:doing>',
        lambda name, more, it: (
            (s := subject_of(merged(it, more))) and ir.Who(subject=s, whether=name)
        ),
    )
    grammar.add(
        'request', f'{_COUNT} {WHICH_ROBOT} [that | which] <it:doing>', asking(counted), cost=-0.1
    )
    # Those who see or do something are agents. Those who are seen somewhere are not.
    grammar.add(
        'request',
        f'{_COUNT} [different] (people | persons) <it:doing>',
        lambda it, said: (
            asking(counted)(it, said)
            if it.get('event') in ('text', 'charging') or 'object' in it
            else None
        ),
    )


def _things(grammar: Grammar) -> None:
    def counted(front: Selector, it: Parts, said: str) -> ir.Query | None:
        parts = _fronted(front, it)
        return parts and asking(lambda subject: ir.Count(subject=subject))(parts, said)

    def listed(it: Parts, said: str, front: Selector = Selector(plural=True)) -> ir.Query | None:  # noqa: B008
        if it.get('event') in ('any', 'speech') and front.bare == Selector():
            return asking(lambda subject: ir.Summarise(subject=subject))(it, said)
        parts = None if it.get('event') == 'text' else _fronted(front, it)
        return parts and asking(lambda subject: ir.Listing(subject=subject))(parts, said)

    grammar.add('request', f'{_COUNT} <front:object> <it:clause>', counted)
    grammar.add('request', '(what | which) [<front:object>] <it:clause>', listed)
    fate = '<mid>* <it:fate> <more:adjunct>*'
    for head, build in (
        (f'{_COUNT} <thing:object>', ir.Count),
        ('(what | which) <thing:object>', ir.Listing),
    ):
        grammar.add(
            'request',
            f'{head} {fate}',
            lambda thing, it, more, said, build=build: (
                None
                if 'fits' in it
                else asking(lambda s: build(subject=s))(
                    merged(it, *more, {'object': thing}) or {'event': 'text', 'text': ''}, said
                )
            ),
        )
    grammar.add(
        'request',
        '(which | what) (way | direction) <it:clause>',
        asking(lambda s: ir.Listing(subject=s) if getattr(s, 'event', '') == 'turn' else None),
    )
    happened = '(happened | occurred | took place | went on | (was | has been | is) (going on | happening))'
    grammar.add(
        'request',
        f'((what | which) [{_THESE} | events | event] [has] {happened} | summarise | summarize | recap | [a] summary [of])'
        "[<doer:agents> ['s (day | shift | activity)] | (the | my | your) (day | shift)] <rest:adjunct>*",
        lambda rest, doer=None: (
            (s := subject_of(merged(*rest, doer or {}, {'event': 'any'})))
            and ir.Summarise(subject=s)
        ),
    )
    grammar.add('request', '(summarise | summarize | describe | recap) what <it:clause>', listed)
    notes = '(notes | note | log | logs | records | reports | captions | memory)'
    grammar.add(
        'request',
        f'((search | grep) [the | my | your] {notes} for | (search | look) for | [are there | is there] [any | a] {notes}'
        f'(about | on | of | mentioning) | what (do | does) the {notes} say about'
        '| (who | what | [has | did] (anyone | anybody)) (mentioned | mention | mentions | reported | report))'
        '<text:any_words> <rest:adjunct>*',
        lambda text, rest, said: (
            None
            if said.startswith(('search for', 'look for'))
            else (s := subject_of(merged(*rest, {'event': 'text', 'text': text})))
            and ir.Search(subject=s)
        ),
        cost=-3.0,
    )


def _places(grammar: Grammar) -> None:
    def visited(it: Parts, said: str) -> ir.Query | None:
        is_route = 'been' in said.split() and 'event' not in it
        return asking(_where)({**it, 'event': 'visit'} if is_route else it, said)

    def unvisited(rest: tuple[Parts, ...]) -> ir.Query | None:
        subject = subject_of(merged(*rest, {'event': 'visit', 'negated': True}))
        return subject and ir.Where(subject=subject)

    grammar.add(
        'request',
        f'(where | whereabouts | [in | at | to] (which | what) {_PLACES}) <it:clause>',
        visited,
        cost=0.05,
    )
    grammar.add(
        'request',
        'where <mid>* <ego> (put | leave | left | park | parked) <thing:object>',
        lambda thing: ir.Where(subject=replace(thing, time=Time(pick='last'))),
    )
    grammar.add(
        'request',
        f'(which | what) {_PLACES} <mid>* ((not | never) [yet] [been] [yet] (visited | checked | patrolled | seen)'
        '| unvisited | unchecked) <rest:adjunct>*',
        unvisited,
    )
    grammar.add(
        'request',
        f'[in] {_COUNT} [different] {_PLACES} <it:clause>',
        asking(
            lambda s: ir.Count(
                subject=replace(s, event='visit') if getattr(s, 'event', '') == 'any' else s,
                what='places',
            )
        ),
    )


def _paths(grammar: Grammar) -> None:
    def driven(doer: Parts, rest: tuple[Parts, ...] = ()) -> ir.Query | None:
        subject = subject_of(merged(doer, *rest, {'event': 'moving'}))
        return ir.Driven(subject=subject) if isinstance(subject, Events) else None

    def keenest(
        rest: tuple[Parts, ...], said: str, thing: Selector | None = None
    ) -> ir.Query | None:
        is_least = {'shortest', 'least'} & set(said.split())
        parts = (
            {'event': 'see', 'object': thing, 'by': 'closeness'}
            if thing
            else {'event': 'moving', 'by': 'metres'}
        )
        subject = subject_of(merged(*rest, parts, {'pick': 'least' if is_least else 'most'}))
        return subject and ir.Who(subject=subject)

    drive = '(drive | drove | driven | travel | travelled | traveled | move | moved | go | gone | went | come | cover | covered)'
    far = '(how far | how many <length_unit> | (how much | what) [total] (distance | ground))'
    grammar.add(
        'request',
        f'{far} (did | has | have) <doer:doer> {drive} <rest:adjunct>*'
        f"| {WHAT_IS} [<doer:agents> ['s]] [total] (mileage | odometer | distance {drive}) [(of | by | for) <doer:doer>] <rest:adjunct>*",
        lambda rest, said, doer=None: driven(
            doer or ({'agents': (ME,)} if {'my', 'your'} & set(said.split()) else {}), rest
        ),
    )
    grammar.add(
        'request',
        f'{_WHO} [has] {drive} [the] (farthest | furthest | (longest | greatest | most | shortest | least) (distance | ground)) <rest:adjunct>*'
        f'| {_WHO} (was | got | came | has come) [the] (closest | nearest) to <thing:object> <rest:adjunct>*',
        keenest,
        cost=-0.3,
    )
    grammar.add(
        'request',
        'how (close | near) (did | has | have) <doer:doer> (get | got | come | been) to <thing:object> <rest:adjunct>*',
        lambda doer, thing, rest: (
            (s := subject_of(merged(doer, *rest, {'event': 'see', 'object': thing})))
            and ir.Approach(subject=s)
        ),
    )
    able = '[also | possibly] [have] [been] [(able | in a position) to] [have]'
    grammar.add(
        'request',
        f'((could | would | might | was | were) <doer:doer> | {_WHO} [else] (could | would | might | was)) {able} {SEE} <thing:object> <rest:adjunct>*',
        _could_see,
    )


def _could_see(
    thing: Selector, rest: tuple[Parts, ...], said: str, doer: Parts | None = None
) -> ir.Query | None:
    if not {'have', 'able', 'position'} & set(said.split()):
        return None
    subject = subject_of(merged(*rest, {'event': 'see', 'object': thing}))
    return (
        ir.Visible(subject=subject, viewers=(doer or {}).get('agents', ()))
        if isinstance(subject, Selector)
        else None
    )


def _orders(grammar: Grammar) -> None:
    def listed(pick: Any, first: Parts, rest: tuple[Parts, ...]) -> ir.Query | None:
        events = [event_of(each) for each in (first, *rest)]
        return ir.Order(among=tuple(filter(None, events)), pick=pick) if all(events) else None

    def either(it: Parts, other: Parts) -> ir.Query | None:
        own = subject_of(it)
        link = own and dated(own, {'links': (('before', (other,)),)})
        if not (own and link and link.time):
            return None
        return ir.Order(among=(own, link.time.links[0].subjects[0]), pick='first')

    def alternatives(
        it: Parts, other: Parts, pick: Any = '', more: Parts | None = None
    ) -> ir.Query | None:
        pick = pick or it.get('pick') or (more or {}).get('pick')
        own = subject_of({**it, 'pick': ''})
        rival = own and 'event' not in other and echo_of(own, other, first=False)
        return (
            ir.Order(among=(own, rival), pick=pick)
            if own and rival and pick in ('first', 'last')
            else None
        )

    grammar.add_each('order_pick', {
        'first': '[the] (first | earliest | earlier)', 'last': '[the] (last | latest | later | most recent | most recently)',
    })  # fmt: skip
    grammar.add(
        'order_head',
        f'(which | what) [one | event | events | {_THESE}] (happened | came | occurred | took place | was | is) <pick:order_pick>',
    )
    grammar.add(
        'order_head',
        f'[in] (which | what) [{_THESE}] [<be>] [the] [correct | right | chronological] (order | sequence) [of events | {_THESE}]'
        f'[did {_THESE} (happen | occur | take place)] [is correct] | (put | sort | order | arrange) {_THESE} [in [chronological] order]',
        '',
    )
    grammar.add(
        'at_once',
        f'(which | what) (pair | two | {_THESE} | events) [<plain_words>]'
        '(at [around | about] the same time | together | simultaneously | concurrently | overlap | overlapped)',
    )
    grammar.add('or_anchor', '(or | and | then) <it:anchor>')
    grammar.add('request', '<pick:order_head> <first:anchor> <rest:or_anchor>+', listed)
    grammar.add('request', '<it:clause> before or after <other:anchor>', either, cost=-0.2)
    grammar.add(
        'request',
        '[which [place] | what | where] <it:clause> or <other:anchor> [<more:pick>]',
        alternatives,
        cost=0.5,
    )


def event_of(parts: Parts) -> Subject | None:
    """Return the event that an item of a list, or an option, names."""
    return subject_of({'event': 'see', 'object': parts['echo']} if 'echo' in parts else parts)


def _states(grammar: Grammar) -> None:
    def status(name: Any = '', subject: Selector | None = None, pick: Any = '') -> ir.Query | None:
        subject = subject or Selector(noun=ROBOT, plural=True)
        return ir.RobotStatus(subject=subject, name=name, pick=pick) if is_robots(subject) else None

    battery = '(battery [level | charge | percentage | status] | charge [level] | state of charge)'
    grammar.add('fleet', '<it:thing>', lambda it: it if is_robots(it) else None)
    grammar.add(
        'fleet', '[the | our] fleet | everyone | everybody', Selector(noun=ROBOT, plural=True)
    )
    grammar.add('whose', "<it:fleet> ['s]")
    grammar.add('whose', 'my | your | our', EGO)
    grammar.add_each('aspect', {'battery': battery, '': 'status | state | health | status report'})
    grammar.add_each('lowest', {'least': 'lowest | least', 'most': 'highest | most | fullest'})
    grammar.add(
        'request',
        f'{WHAT_IS} (<subject:whose> <name:aspect> | <name:aspect> (of | on | for) <subject:fleet>)'
        '| how <be> (<subject:whose> <name:aspect> | <subject:fleet> [doing])',
        status,
        cost=-0.3,
    )
    grammar.add(
        'request',
        f'how much {battery} ((does | do | has | have) <subject:fleet> [have | got] | is) [left]'
        f'| {_WHO} has the <pick:lowest> {battery} [left] | battery (levels | status)',
        partial(status, 'battery'),
    )
    broken = '(down | broken | offline | faulty | failing | not working | dead)'
    grammar.add(
        'request',
        f'((what | which) [cameras | camera | sensors] <be> | <be> (anything | any (camera | cameras | sensor | sensors))) {broken} [on <subject:fleet>]'
        f'| <be> [all] [of] <subject:whose> (cameras | sensors) (working | ok | up | {broken})'
        f'| {_WHO} <be> {broken}',
        partial(status, 'faults'),
        cost=-0.3,
    )
    grammar.add(
        'request',
        'when <mid>* (<subject:fleet> <mid>* (heard [from] | online | (check | checked | report | reported) in | sync | synced | seen)'
        '| <doer> <mid>* (hear | heard) from <subject:fleet>) [last]',
        partial(status, 'heard'),
        cost=-0.3,
    )
    grammar.add(
        'request',
        'where <be> (everyone | everybody | the fleet)',
        ir.Where(subject=Selector(noun=ROBOT, plural=True)),
    )


def add_past(grammar: Grammar) -> None:
    """Add the requests about clauses and about the fleet."""
    grammar.add('request', '[whether | if] <it:clause>', _whether, cost=0.1)
    again = '[and] [(what | how) about | same for]'
    grammar.add('follow_up', f'{again} <it:when>', lambda it: it if 'span' in it else None)
    grammar.add(
        'follow_up',
        f'{again} ([for | of | to] <it:thing> | <it:predicate>)',
        lambda it: {'thing': it},
    )
    grammar.add('follow_up', f'{again} <it:place>', lambda it: {'thing': Selector(place=it)})
    for add_rules in (_times, _agents, _things, _places, _paths, _orders, _states):
        add_rules(grammar)
