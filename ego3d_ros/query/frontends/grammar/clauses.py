"""The grammar of what happened: who, did what, to what, where and when.

Each part of a clause gives a few fields, in whatever order they stand, and `subject_of` makes the
`Selector` or the `Events` that they come to.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ego3d_ros.core.recall import ALWAYS
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.phrases import IT
from ego3d_ros.query.frontends.grammar.words import is_free
from ego3d_ros.query.nouns import KNOWN_NOUNS, head_of
from ego3d_ros.query.sources.records.mentions import PAST_FORMS, telling_words
from ego3d_ros.query.subjects import ME, Events, Link, Selector, Subject, Time, combine, is_robots

Parts = dict[str, Any]
SAME = 'it'
"""Stands for "it" among agents, until the clause or the question before it says which."""

SEE = (
    '(see | sees | saw | seen | seeing | spot | spots | spotted | detect | detects | detected'
    '| notice | noticed | observe | observed | sighted | encounter | encountered | find | found'
    '| discover | discovered | (come | came | run | ran) across | (catch | caught) sight of)'
)
_STOP = (
    '(stop | stops | stopped | stopping | halt | halted | brake | braked | pause | paused | wait'
    '| waited | waiting | yield | yielded)'
)
_DRIVE = (
    '(drive | drives | drove | driven | driving | travel | travelled | traveled | travelling | move'
    '| moves | moved | moving | roll | rolled | walk | walked)'
)
_GO = f'(go | goes | went | gone | going | {_DRIVE})'
_PASS = f'((pass | passes | passed | passing) [by | through] | {_GO} (past | by | through))'
_VISIT = f'(visit | visits | visited | visiting | cross | crossed | crossing | {_PASS} | {_GO} (to | into))'
_CHECK = (
    '(check | checked | checking | patrol | patrolled | patrolling | inspect | inspected | covered)'
)
_GET = '(get | gets | got | come | comes | came | (make | made) it)'
_ARRIVE = (
    f'(arrive | arrives | arrived | arriving | (show | showed | shown | turn | turned) up | {_GET})'
)
_ENTER = f'(enter | enters | entered | entering | reach | reaches | reached | reaching | {_ARRIVE} (at | in | into | to))'
_LEAVE = f'(leave | leaves | left | leaving | exit | exited | depart | departed | ({_GO} | {_GET}) out of)'
_RETURN = f'(return | returns | returned | ({_GO} | {_GET} | been) back)'
_ACTIVITIES = {
    'charging': '(charge | charges | charged | charging | recharge | recharged | recharging) [up]'
    '[(its | their | your | my) battery] | plugged in | on (charge | the charger)',
    'stopped': f'{_STOP} [moving | driving] | stationary | idle | idling | parked'
    '| at a standstill | (stand | standing | stood) still',
    'moving': f'{_DRIVE} [around] | in motion | on the move',
    'speech': 'say | said | saying | speak | spoke | speaking | announce | announced',
}
_ROBOTS = '(robot | robots | agent | agents | unit | units | bot | bots)'
WHICH_ROBOT = (
    f'([different | distinct | other] {_ROBOTS} | [one] of ((the | our | my | these) ({_ROBOTS} | fleet)'
    '| them | us | you)) [in the fleet]'
)
_PRESENT = frozenset(('is', 'are', 'am', 'do', 'does', 'can', 'will', 'would', 'sees'))
_PAST = PAST_FORMS | {'did', 'was', 'were', 'had', 'been', 'saw', 'seen', 'spent', 'put'}
_BEFORE_AN_ADJECTIVE = frozenset(
    ('the', 'a', 'an', 'any', 'of', 'many', 'no', 'that', 'this', 'my')
)


def is_past(words: Sequence[str]) -> bool:
    """Whether the first word that has a tense is in the past."""
    for before, word in pairwise(('', *words)):
        if word in _PRESENT:
            return False
        is_regular = (
            word.endswith('ed')
            and len(word) > 3
            and word not in ('shed', 'sled')
            and not word.endswith('eed')
        )
        is_left = word == 'left' and not {'has', 'have', 'who'}.isdisjoint(words)
        if (word in _PAST or is_regular or is_left) and before not in _BEFORE_AN_ADJECTIVE:
            return True
    return False


def merged(*all_parts: Parts) -> Parts | None:
    """Return the fields of several parts, or `None` if two give one field differently."""
    whole: Parts = {}
    for parts in all_parts:
        for key, value in parts.items():
            if key in ('span', 'links') and key in whole:
                whole[key] = whole[key] & value if key == 'span' else whole[key] + value
            elif whole.setdefault(key, value) != value:
                return None
    return whole


def subject_of(parts: Parts | None, *, past: bool = True) -> Subject | None:
    """Return what a clause is about, or `None` if its parts make no sense together."""
    if parts is None:
        return None
    event: Any
    event, thing = (
        parts.get('event') or ('visit' if 'place' in parts else 'any'),
        parts.get('object'),
    )
    shared = {
        key: parts[key] for key in ('agents', 'others', 'joint', 'negated', 'place') if key in parts
    }
    shared |= {'agents': (SAME,)} if parts.get('same') else {}
    subject: Subject | None
    if event == 'see':
        subject = None if 'edge' in parts else combine(thing or Selector(), Selector(**shared))
    elif event == 'text' and not telling_words(parts['text']):
        return None
    else:
        if thing and thing.place and event != 'text':
            shared, thing = {'place': thing.place, **shared}, replace(thing, place='')
        own = {key: parts[key] for key in ('edge', 'way', 'text') if key in parts}
        is_joint = event == 'any' and parts.get('joint') == 'together'
        subject = Events(event='visit' if is_joint else event, object=thing, **shared, **own)
    is_timed = parts.keys() & {'span', 'links', 'pick'}
    if subject is None or not (past or is_timed):
        return None if event == 'text' else subject
    return dated(subject, parts)


def dated(subject: Subject, parts: Parts) -> Subject | None:
    """Return a subject in the past, with the time, the links and the pick of some parts."""
    time = (subject.time or Time()).within(parts.get('span', ALWAYS))
    if parts.get('pick'):
        time = replace(time, pick=parts['pick'], by=parts.get('by', ''))
    for kind, clauses in parts.get('links', ()):
        link = _link(kind, clauses, subject)
        if link is None:
            return None
        time = replace(time, links=(*time.links, link))
        if clauses[0].get('event') is None and 'agents' in clauses[0] and not subject.agents:
            subject = replace(subject, others=True)
        if parts.get('there') and not subject.place:
            subject = replace(subject, place=link.subjects[0].place)
    return replace(subject, time=time)


def _link(kind: Any, clauses: Sequence[Parts], main: Subject) -> Link | None:
    """Fill in what a clause leaves to the main one: "before robot_b", "while charging"."""
    anchors, is_own = [], False
    for parts in clauses:
        parts = {**parts, 'place': main.place} if parts.get('there') and main.place else parts
        if parts.get('object') == IT:
            parts = {
                **parts,
                'object': main.bare if isinstance(main, Selector) else main.object or IT,
            }
            parts['object'] = replace(parts['object'], agents=(), time=None, place='')
        if (
            'event' not in parts
            and kind != 'with'
            and ('agents' in parts) != ('place' in parts or 'echo' in parts)
        ):
            anchors.append(echo_of(main, parts, first=kind != 'while'))
            continue
        if parts.get('same') or (not parts.keys() & {'agents', 'object', 'text', 'anyone'}):
            is_own = len(main.agents) != 1
            parts = {**parts, 'agents': main.agents, 'same': False}
        anchors.append(subject_of({'event': 'visit', **parts} if kind == 'with' else parts))
    if None in anchors:
        return None
    kept = tuple(each for each in anchors if each)
    return Link('while' if kind == 'with' else kind, kept, is_own, same_place=kind == 'with')


def echo_of(main: Subject, parts: Parts, *, first: bool) -> Subject | None:
    """Return the main clause again, for another agent, place or thing."""
    changed = {key: parts[key] for key in ('agents', 'place') if key in parts}
    echo = replace(main, negated=False, joint='', others=False, time=None, **changed)
    if 'echo' in parts:
        if not isinstance(main, Selector):
            return None
        echo = replace(parts['echo'], agents=main.agents)
    span = (main.time or Time()).span & parts.get('span', ALWAYS)
    return dated(echo, {'span': span, 'pick': parts.get('pick', 'first' * first)})


def _doers(grammar: Grammar) -> None:
    def named(first: str, rest: tuple[str, ...], said: str) -> Parts:
        is_each = rest and 'and' in said.split()
        return {'agents': (first, *rest), **({'joint': 'each'} if is_each else {})}

    grammar.add('more_agents', '[and | or] <name:agent>')
    grammar.add('agents', '[both | either] <first:agent> <rest:more_agents>*', named)
    grammar.add('doer', '<it:agents>')
    for parts, pattern in (
        ({'agents': (ME,)}, 'i | you | me | (this | the) robot'),
        (
            {'anyone': True},
            f'([any | some | one] of (the | our) | any | a | an | some | the | our) ({_ROBOTS} | fleet | team)'
            '| (any | one) of (us | you | them) | we',
        ),
        (
            {'others': True},
            f'(anyone | anybody | someone) else | [any | the] (other | another) {_ROBOTS} | the others',
        ),
        (
            {'joint': 'each'},
            f'everyone | everybody | (all | each | every | both) [of] [the] {_ROBOTS}',
        ),
        ({'negated': True}, f'nobody | no {_ROBOTS}'),
    ):
        grammar.add('doer', pattern, parts)
    # Whoever sees or patrols is a robot, and whoever is somewhere is a person.
    grammar.add('doer', 'anyone | anybody | someone | somebody', {'anyone': True}, cost=0.5)
    grammar.add('doer', 'it | he | she | they', {'same': True}, cost=0.1)
    grammar.add('mid', 'did | does | has | have | had | <be> | been | be | being | can', {})
    grammar.add('mid', 'do', {}, cost=0.1)
    grammar.add(
        'mid', 'ever | already | still | also | yet | both | all | happen to | manage to', {}
    )
    grammar.add('mid', 'not | never | (fail | failed) to', {'negated': True})
    grammar.add('mid', '<it:pick>')
    for parts, pattern in (
        (
            {'pick': 'first'},
            '[the | for the] first [time] | [the] (earliest | soonest) | initially',
        ),
        (
            {'pick': 'last'},
            '[the | for the] last [time] | [the] (latest | most recently | most recent time)',
        ),
        ({'pick': 'most'}, '[the] most'),
        ({'pick': 'least'}, '[the] (least | fewest)'),
        ({'pick': 'most', 'by': 'times'}, '[the] (most | more) (often | frequently | times)'),
        ({'pick': 'least', 'by': 'times'}, '[the] (least often | least frequently | fewest times)'),
        (
            {'pick': 'most', 'by': 'duration'},
            '[for] [the] (longest [time] | longer | most [of (its | their | the | my | your)] time)',
        ),
        ({'pick': 'least', 'by': 'duration'}, '[for] [the] (shortest [time] | least time)'),
    ):
        grammar.add('pick', pattern, parts)


def _deeds(grammar: Grammar) -> None:
    def add(pattern: str, cost: float = 0.0, **fixed: str) -> None:
        grammar.add('deed', pattern, lambda **slots: {**fixed, **slots}, cost)

    grammar.add('object', '<it:described>', lambda it: None if is_robots(it) else it)
    grammar.add('object', 'it | them | him | her | that', IT)
    grammar.add('somewhere', '<name:place>')
    grammar.add(
        'somewhere',
        'the <word> [<word>] [<word>] | <word> <number>',
        lambda said: said.removeprefix('the '),
        0.3,
    )
    add(
        f'{SEE} [<object:object>] | (have | had | has) <object:object> in (view | sight)',
        event='see',
    )
    add(f'{_STOP} (for | because of | to avoid) <object:object>', event='stopped')
    grammar.add(
        'deed', f'{_STOP} (for | because of)', {'event': 'stopped', 'object': Selector()}, 0.1
    )
    add(f'{_PASS} [<object:object>]', 0.1, event='pass')
    add(
        f'({_VISIT} | {_CHECK} | been to) [<place:somewhere>] | {_GO} | (stay | stayed | spend | spent) [time]',
        0.05,
        event='visit',
    )
    add(f'({_ENTER} | {_ARRIVE}) [<place:somewhere>]', event='visit', edge='start')
    add(f'{_LEAVE} [<place:somewhere>]', event='visit', edge='end')
    add(f'{_RETURN} [to <place:somewhere>]', event='visit', edge='again')
    add('do | doing | done | up to | busy with | working on', event='any')
    turn = '(turn | turns | turned | turning)'
    add(f'{turn} [[to the] <way:sideways>] | (make | made | take | took) (a | any) [<way:sideways>] (turn | turns)'
        '| (take | took) a <way:sideways>', event='turn')  # fmt: skip
    add(
        f'{turn} (around | round | back) | (make | made | do) a (u | you) turn',
        event='turn',
        way='back',
    )
    for event, verb in _ACTIVITIES.items():
        add(verb, event=event)
        add(f'(start | started | begin | began | begun) [to] ({verb})', event=event, edge='start')
        add(f'(finish | finished | stop | stopped | done) ({verb})', 0.1, event=event, edge='end')
        add(f'(spend | spent) [time] ({verb})', event=event)
    grammar.add(
        'deed',
        '(spend | spent) <pick:pick> [<deed:deed>]',
        lambda pick, deed={'event': 'visit'}: merged({**pick, 'by': 'duration'}, deed),
    )  # noqa: B006
    grammar.add(
        'deed',
        '<text:plain_words>',
        lambda text: {'event': 'text', 'text': text} if _is_verb(text.split()[0]) else None,
    )


def _is_verb(word: str) -> bool:
    """Whether a word can start a deed that only text could tell of."""
    is_own = f' {word} ' in f' {SEE} '.replace('(', ' ').replace(')', ' ')
    return (
        is_free(word) or word in ('get', 'got', 'using', 'move', 'moved', 'close', 'clear')
    ) and not is_own


def _is_about_a_thing(text: str) -> bool:
    first = text.split()[0]
    return first in ('the', 'a', 'an', 'any', 'there') or (is_free(first) and '_' not in first)


def _fates(grammar: Grammar) -> None:
    """What can be said of an object."""

    def add(pattern: str, cost: float = 0.0, **fixed: str) -> None:
        grammar.add('fate', pattern, lambda **slots: {**fixed, **slots}, cost)

    add(
        f'{SEE} | visible | in (view | sight) | (end | ended) up | kept | stored | (stay | stayed)',
        event='see',
    )
    add(f'({_VISIT} | been to) <place:place>', 0.2, event='see')
    add(
        f'({_ARRIVE} | appear | appeared) [in] | {_ENTER} <place:place>',
        event='presence',
        edge='start',
    )
    add(
        f'{_LEAVE} [<place:place>] | gone | {_GO} (away | off) | disappear | disappeared',
        event='presence',
        edge='end',
    )
    add(f'{_RETURN} [to <place:place>] | reappear | reappeared', event='presence', edge='again')
    add('move | moved | shifted | relocated', event='displacement')
    grammar.add(
        'fate',
        f'[{_GET} | {_GO} | {SEE}] <fits:predicate>',
        lambda fits: {'event': 'see', 'fits': fits},
        cost=0.1,
    )


def _adjuncts(grammar: Grammar) -> None:
    grammar.add('when', '<span:period>', lambda span: {'span': span})
    soon = '[right | shortly | immediately]'
    grammar.add_each('linking', {
        'while': 'while | whilst | when | during [the time [that | when]]'
        '| (at | around) the [same] (time | moment) [as | that | when]',
        'before': f'{soon} (before | prior to | earlier than) | until',
        'after': f'{soon} (after | later than) | since | once',
    })  # fmt: skip
    grammar.add(
        'and_anchor', '(and | while) <it:anchor>', lambda it: it if 'agents' in it else None
    )
    grammar.add(
        'when',
        '<kind:linking> <first:anchor> <rest:and_anchor>*',
        lambda kind, first, rest: {'links': tuple((kind, (each,)) for each in (first, *rest))},
        cost=0.1,
    )
    moment = '[when | the (time | moment) [when | that]]'
    grammar.add(
        'when',
        f'between {moment} <a:anchor> and {moment} <b:anchor>',
        lambda a, b: {'links': (('between', (a, b)),)},
        cost=0.2,
    )
    grammar.add('anchor', '<it:clause>')
    grammar.add('anchor', '<it:place>', lambda it: {'place': it})
    grammar.add(
        'anchor',
        '<it:object>',
        lambda it: {'echo': it} if head_of(it.noun) in KNOWN_NOUNS else None,
        cost=-0.1,
    )
    grammar.add('anchor', '<it:description>')
    grammar.add(
        'description',
        '[<who:agents>] <mid>* <text:any_words>',
        lambda text, who=None: {**(who or {}), 'event': 'text', 'text': text, 'joint': ''},
    )
    grammar.add('adjunct', '<it:when> | <it:pick> | by <it:doer>')
    at = '(in | at | inside | on | near | by | around | through | within)'
    grammar.add('adjunct', f'{at} <place:place>', lambda place: {'place': place})
    grammar.add(
        'adjunct', '(in | at | inside) <place:somewhere>', lambda place: {'place': place}, cost=0.6
    )
    grammar.add('adjunct', 'there', {'there': True})
    grammar.add(
        'adjunct',
        'ever | yet | already | at all | anywhere | on [the] site | in total | for | again',
        {},
        0.1,
    )
    grammar.add(
        'adjunct',
        'together | at [around | about] the same time | simultaneously | at once'
        '| in the same (place | area | room | zone)',
        {'joint': 'together'},
    )
    grammar.add(
        'adjunct',
        '(with | in the same (place | area | room) as) (<host:agents> | <host:doer>)',
        lambda host: (
            {'links': (('with', (host,)),), 'event': 'visit'} if 'agents' in host else None
        ),
    )


def _joined(*groups: Parts | tuple[Parts, ...]) -> Parts | None:
    flat = [parts for group in groups for parts in (group if isinstance(group, tuple) else [group])]
    if any(parts.get('joint') == 'together' for parts in flat):  # That says more than "each".
        flat = [{k: v for k, v in parts.items() if (k, v) != ('joint', 'each')} for parts in flat]
    return merged(*flat)


def _of_thing(
    thing: Selector,
    before: tuple[Parts, ...],
    mid: tuple[Parts, ...],
    rest: tuple[Parts, ...],
    fate: Parts | None = None,
) -> Parts | None:
    parts = _joined(before, mid, fate or {'event': 'see'}, rest)
    whole = parts and combine(thing, parts.pop('fits', Selector()))
    return {**parts, 'object': whole} if parts and whole else None


def add_clauses(grammar: Grammar) -> None:
    """Add the rules `clause`, `when` for its time, and `spot` for what has a position."""
    for add_rules in (_doers, _deeds, _fates, _adjuncts):
        add_rules(grammar)
    tail = '<mid:mid>* [<deed:deed>] <rest:adjunct>*'
    grammar.add(
        'own_clause',
        f'<doer:doer> {tail}',
        lambda doer, mid, rest, deed=(): _joined(doer, mid, deed, rest),
    )
    grammar.add('clause', '<mid:mid>* <it:own_clause>', lambda mid, it: _joined(mid, it))
    grammar.add(
        'doing',
        '<mid:mid>* (<deed:deed> | <deed:adjunct>) <rest:adjunct>*',
        lambda mid, deed, rest: _joined(mid, deed, rest),
    )
    grammar.add('clause', '<it:doing>', cost=0.4)
    grammar.add(
        'clause',
        '<before:mid>* [there <mid>*] <thing:object> <mid:mid>* [<fate:fate>] <rest:adjunct>*',
        _of_thing,
        cost=0.2,
    )
    grammar.add(
        'clause',
        f'<before:mid>* <place:somewhere> <mid:mid>* ({_CHECK} | visited | entered) <rest:adjunct>*',
        lambda before, place, mid, rest: _joined(
            before, mid, rest, {'event': 'visit', 'place': place}
        ),
    )
    # "Was the door opened?" Only text can tell, and it may put the words in any order.
    grammar.add(
        'clause',
        '<before:mid>* <a:plain_words> [<mid:pick> <b:plain_words>] <rest:adjunct>*',
        lambda before, a, rest, mid=(), b='': (
            _joined(before, mid, rest, {'event': 'text', 'text': f'{a} {b}'.strip()})
            if (' ' in a or b) and _is_about_a_thing(a)
            else None
        ),
        cost=0.5,
    )
    grammar.add('after', '[that | which | who] <it:own_clause>', _relative, cost=0.2)
    grammar.add(
        'after', f'{SEE} by <it:agents>', lambda it: Selector(agents=it['agents'], time=Time())
    )
    grammar.add('spot', '<it:thing>')
    grammar.add(
        'spot',
        '<name:place>',
        lambda name: Events(event='visit', place=name, time=Time()),
        cost=0.05,
    )
    grammar.add(
        'spot',
        '<name:place> [that | which] <it:own_clause>',
        lambda name, it: (
            subject_of(merged(it, {'place': name})) if it.get('event') == 'visit' else None
        ),
    )
    grammar.add(
        'where_spot',
        'where <it:clause>',
        lambda it, said: subject_of(it, past=is_past(said.split())),
    )
    grammar.add(
        'where_spot', 'where <it:thing> (is | are) [standing | parked | walking]', cost=-0.1
    )
    grammar.add(
        'spot', '[the (place | spot | point | location | position)] <it:where_spot>', cost=0.1
    )
    grammar.add(
        'spot',
        '[the] last known (position | location) of <it:thing>',
        lambda it: dated(it, {'pick': 'last'}),
    )


def _relative(it: Parts, said: str) -> Selector | None:
    """Read "that robot_a saw" or "that it stopped for", which lack their object."""
    event = it.get('event')
    if it.get('object', Selector()) != Selector() or not is_past(said.split()) or 'same' in it:
        return None
    subject = subject_of(it)
    if event == 'see' and isinstance(subject, Selector):
        return subject
    is_transitive = event == 'pass' or (event == 'stopped' and 'object' in it)
    return (
        Selector(of=subject, time=Time()) if is_transitive and isinstance(subject, Events) else None
    )
