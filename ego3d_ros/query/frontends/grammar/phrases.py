"""The grammar of referring phrases. Every part gives a `Selector`, and a phrase combines them."""

from dataclasses import replace

from ego3d_ros.core.colours import COLOUR_WORDS
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.nouns import ANYTHING, DESCRIPTIVE, KNOWN_NOUNS, canonical, singular
from ego3d_ros.query.subjects import (
    EGO,
    ROBOT,
    Closing,
    Excluding,
    Near,
    Rank,
    Relation,
    Selector,
    Time,
    Towards,
    combine,
)

IT = Selector(noun='it')
"""Stands for a pronoun until the question, or the one before it, says what that is."""
HIM = Selector(noun='he')
ONE = 'one'
"""The noun of "the red one"."""
_COMING = '(coming | moving | heading | driving | walking | going | running)'


def having(*relations: Relation) -> Selector:
    """Return the part of a phrase that sets relations."""
    return Selector(relations=relations)


def _head(noun: str, known: Lexicon) -> Selector:
    is_plural = singular(noun) != noun
    is_label = noun in known.labels
    return Selector(noun=noun if is_label else singular(noun), plural=is_plural)


def _either(*nouns: str) -> Selector:
    return Selector(noun=singular(nouns[0]), or_nouns=tuple(map(singular, nouns[1:])), plural=True)


def _qualifier(word: str) -> str | None:
    return None if singular(word) != word and singular(word) in KNOWN_NOUNS else word


def _described(
    first: tuple[Selector, ...],
    before: tuple[Selector | str, ...],
    head: Selector,
    after: tuple[Selector, ...],
) -> Selector | None:
    qualifiers = [each for each in before if isinstance(each, str)]
    if qualifiers and (
        head.article == 'any' or head.noun == ROBOT or canonical(head.noun) == ANYTHING
    ):
        if not DESCRIPTIVE.issuperset(qualifiers):
            return None
        after, qualifiers = (*after, Selector(details=tuple(qualifiers))), []
    head = replace(head, noun=' '.join([*qualifiers, head.noun]))
    thing = combine(
        head, *first[:1], *(each for each in before if not isinstance(each, str)), *after
    )
    if thing is None or (thing.number and not thing.plural):
        return None
    is_unordered = (
        thing.rank and not thing.rank.measure and (thing.rank.origin or not thing.rank.nth)
    )
    return None if is_unordered else thing


def _heads(grammar: Grammar) -> None:
    grammar.add(
        'ego',
        'i | me | we | us | you | myself | yourself | ourselves | here | [the | this] robot'
        '| [the] ego [car | vehicle | robot | agent] | the (viewer | observer) | [the] camera'
        '| (my | our | your) [own] (car | vehicle | robot)'
        '| (my | our | your) [current | present] (position | location) | where (i am | we are)',
        EGO,
    )
    grammar.add('ego', '<name:agent>', lambda name, known: EGO if name == known.asker else None)
    grammar.add('my', "the | my | our | your | <ego> 's")
    grammar.add('head', '<noun:noun>', _head)
    grammar.add('or_noun', '[or | and | and or] <noun:noun>')
    grammar.add(
        'head',
        '<a:noun> [<b:noun>] (or | and) <more:or_noun>+ | <a:noun> or (a | an) <more:noun>+',
        lambda a, more, b=None: _either(*filter(None, (a, b, *more))),
        cost=0.6,
    )
    grammar.add_each('head', {
        Selector(noun=ONE): 'one',
        Selector(noun=ONE, plural=True): 'ones',
        Selector(plural=True): 'everything',
        Selector(article='any'): 'anything | something',
        Selector(noun='person', article='any'): 'anyone | someone | anybody | somebody',
        Selector(noun=ROBOT, plural=True): 'robots | agents | bots',
    })  # fmt: skip
    grammar.add('head', 'robot | agent | bot', Selector(noun=ROBOT), cost=0.3)
    grammar.add('determiner', 'the [other] | other | those | these', Selector())
    grammar.add('determiner', 'that | this | my | our | your | his | her', Selector(article='that'))
    grammar.add('determiner', '(all | each | every | both) [of]', Selector(plural=True))
    grammar.add(
        'determiner',
        'a | an | any [of] | some | another | a (pile | stack | row | group | bunch | pair) of',
        Selector(article='any'),
    )


def _adjectives(grammar: Grammar) -> None:
    grammar.add(
        'colour',
        '[<shade:shade>] <colour:colour_word> [coloured | colored | painted]',
        lambda colour, shade='': Selector(colour=colour, shade=shade),
    )
    grammar.add(
        'colour',
        '<first:colour_word> <second:colour_word>',
        lambda first, second: (
            Selector(colour=second) if COLOUR_WORDS[first] == COLOUR_WORDS[second] else None
        ),
    )
    grammar.add('colour', 'dark [coloured | colored]', Selector(colour='black', shade='dark'), 0.2)
    grammar.add('colour', 'light (coloured | colored)', Selector(colour='white', shade='light'))
    grammar.add_each('movement', {
        Selector(motion='moving'): 'moving | in motion | on the move | driving | walking | running',
        Selector(motion='still'):
            'parked | stopped | stationary | static | [standing] still | at rest | motionless'
            '| non moving | immobile',
        Selector(motion='approaching'):
            f'approaching [<ego>] | oncoming | incoming | closing in [on <ego>] | coming'
            f'| {_COMING} (closer | nearer) [to <ego>]'
            f'| {_COMING} (toward | towards | at | to) <ego> | {_COMING} (my | our | this) way',
        Selector(motion='receding'):
            f'receding [from <ego>] | (pulling | {_COMING}) away [from <ego>]'
            f'| {_COMING} (farther | further) [away] [from <ego>]',
        having(Closing(EGO)): 'getting (closer | nearer) [to <ego>]',
        having(Closing(EGO, away=True)): 'getting (farther | further) [away] [from <ego>]',
    })  # fmt: skip
    grammar.add_each('away', {
        False: f'approaching | closing in on | (getting | {_COMING}) (closer | nearer) to'
        f'| {_COMING} (toward | towards)',
        True: f'receding from | (pulling | {_COMING}) away from'
        f'| (getting | {_COMING}) (farther | further) [away] from',
    })  # fmt: skip
    grammar.add(
        'relation',
        '<away:away> <origin:landmark>',
        lambda away, origin: None if origin == EGO else having(Closing(origin, away)),
        cost=0.1,
    )
    grammar.add(
        'rank',
        '[<nth:ordinal>] <order:superlative>',
        lambda order, nth=0: Selector(rank=Rank(order[0], order[1], nth)),
    )
    grammar.add('before', '<it:colour> | <it:movement> | <it:rank>')
    grammar.add('before', 'standing', Selector(motion='still'))
    grammar.add('before', '<it:colour> and', cost=0.3)
    grammar.add('before', '<nth:ordinal>', lambda nth: Selector(rank=Rank(nth=nth)), cost=0.1)
    grammar.add('before', 'next', Selector(rank=Rank(nth=1), relations=(Towards('front'),)))
    grammar.add(
        'before',
        '<n:number>',
        lambda n: Selector(number=int(n)) if 2 <= n < 1e6 and n % 1 == 0 else None,
    )
    grammar.add('before', '<way:side> [hand]', lambda way: having(Towards(way)), cost=0.3)
    grammar.add('before', 'nearby', having(Near()))
    grammar.add('before', 'visible', Selector(view='any'))
    grammar.add('before', 'detected | known | tracked | other | different | distinct', Selector())
    grammar.add(
        'before',
        'sports | city | delivery | cargo | pickup | dump | flatbed | utility | <number> <word>',
        lambda said: Selector(details=(said,)),
        cost=0.95,
    )
    grammar.add('before', '<word:word>', _qualifier)


def _views(grammar: Grammar) -> None:
    picture = '(view | camera | cam | image | picture | photo | feed | frame)'
    grammar.add('view_name', f'[<my>] [side] <name:side> [side | facing] {picture} [{picture}]')
    grammar.add('view_name', f'[<my>] [camera] <name:camera> [{picture}]', cost=0.05)
    grammar.add(
        'view',
        '[seen | visible | shown | detected] (in | on | inside) <name:view_name>'
        '| (seen | visible) (by | from | through) <name:view_name>'
        '| [that] [can | does] <name:view_name> [can] (see | sees | show | shows)',
        lambda name: Selector(view=name),
    )
    grammar.add('view', 'visible | in [<my>] (view | sight | field of view)', Selector(view='any'))
    grammar.add(
        'anywhere',
        '[all] around [<ego>] | surrounding <ego> | [that] <ego> [can] (see | detect) | anywhere'
        '| (in | on) (<my> | this) (scene | map | surroundings | room | image | picture | photo)'
        '| (out | over) there | present | detected | on [the] site | in here',
        Selector(),
    )


def _details(grammar: Grammar) -> None:
    def detail(said: str) -> Selector | None:
        is_verb = said.split()[0].endswith('ed') and said.split()[1:2] in ([], ['the'], ['a'])
        return None if is_verb else Selector(details=(said,))

    grammar.add('detail_word', '<word> | <colour_word> | <participle> <sideways>')
    grammar.add(
        'detail_words',
        '[a | an | the | its | his | her | their | some | that] [<sideways>] <detail_word>+',
    )
    grammar.add('detail_noun', '<detail_words> [(and | of) <detail_words>]')
    grammar.add(
        'detail',
        '(with | at | on | in | inside | outside | under | along | across | through | into | down'
        '| past | (at | on | by | in) the (edge | side | middle | end | corner) of'
        '| (that | which) (has | have)) <detail_noun>'
        '| [being] (<participle> | ridden | driven) [around] [<detail_noun> | [toward | towards] (left | right) | up | down | out]'
        '| outside | inside | outdoors | indoors',
        detail,
        cost=0.2,
    )
    grammar.add(
        'after',
        '(that | which | who) <participle> [<plain_words>]',
        lambda said: Selector(details=(said,)),
        cost=1.0,
    )
    grammar.add(
        'clothes',
        '(wearing | in | dressed in) [a | an | the] <colour:colour> [[t] <garment>]'
        '| with [a | an | the] <colour:colour> [t] <garment>',
    )


def _predicates(grammar: Grammar) -> None:
    def negated(other: Selector) -> Selector | None:
        return None if other.rank or other.place else having(Excluding(other))

    def is_a(thing: Selector) -> Selector | None:
        return thing if thing.is_any or thing.rank else None

    posed = '[located | positioned | situated | placed | standing | sitting | lying]'
    grammar.add('property', '<it:movement> | <it:clothes> | <it:colour> | <it:exception>')
    grammar.add('property', 'standing', Selector(motion='still'), cost=0.3)
    grammar.add('property', '<it:relation> | <it:ranking>', cost=0.1)
    grammar.add('property', '<it:direction>', cost=0.15)
    grammar.add('property', '<it:view> | <it:anywhere>', cost=0.2)
    grammar.add('property', '<thing:described>', is_a, cost=0.4)
    grammar.add('property', 'not <other:property>', negated)
    grammar.add('property', 'away [from <ego>]', Selector(motion='receding'), cost=0.5)
    grammar.add('property', '(toward | towards) <ego>', Selector(motion='approaching'), cost=0.5)
    grammar.add('and_property', '[and | but] <it:property>', cost=0.3)
    grammar.add(
        'predicate',
        f'{posed} <first:property> <rest:and_property>*',
        lambda first, rest: combine(first, *rest),
    )
    grammar.add(
        'after',
        f'{posed} (<it:view> | <it:direction> | <it:relation>) | <it:movement> | <it:clothes>'
        '| <it:ranking> | <it:anywhere> | <it:detail> | <it:exception> | coming up <it:direction>'
        '| (that | which | who) ((is | are) (<it:predicate> | <it:detail>) | (has | have) <it:likeness>)',
    )
    grammar.add(
        'after',
        '(that | which | who) (was | were) (<it:predicate> | <it:detail>)',
        lambda it: replace(it, time=Time()),
    )
    grammar.add('after', '<it:colour>', cost=0.8)
    grammar.add('after', 'not <other:property>', negated, cost=0.5)
    grammar.add(
        'exception',
        '(except [for] | excluding | other than | apart from | besides | not counting)'
        '<other:described>',
        lambda other: having(Excluding(other)),
    )
    grammar.add('after', '[with] [id | number] <it:identifier>', lambda it: Selector(id=it), 0.7)


def add_phrases(grammar: Grammar) -> None:
    """Add the rules `described` for a noun phrase, `thing` for any, and `predicate`."""
    for add_rules in (_heads, _adjectives, _views, _details, _predicates):
        add_rules(grammar)
    grammar.add(
        'described', '<first:determiner>* <before:before>* <head:head> <after:after>*', _described
    )
    grammar.add('thing', '<thing:ego> | <thing:described>')
    grammar.add('thing', '<name:agent>', lambda name: Selector(noun=ROBOT, agents=(name,)), 0.05)
    grammar.add('thing', 'it | they | them', IT)
    grammar.add('thing', 'he | she | him | her', HIM)
    grammar.add('thing', 'that | this', IT, cost=0.6)
    grammar.add(
        'thing',
        '[the] (location | position | centre | center) of <thing:thing> | that of <thing:thing>',
    )
