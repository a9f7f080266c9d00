"""The grammar of referring phrases. Every part gives a `Thing`, and a phrase combines them."""

from dataclasses import replace

from ego3d_ros.core.colours import COLOUR_WORDS
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.relations import NEAR_M, add_relations, where
from ego3d_ros.query.frontends.grammar.words import WORDS
from ego3d_ros.query.nouns import KNOWN_NOUNS, singular
from ego3d_ros.query.subjects import (
    EGO,
    IT,
    Closing,
    Excluding,
    Near,
    Rank,
    Thing,
    Towards,
    combine,
)
from ego3d_ros.query.tokens import as_written

_DETERMINERS = ('the', 'a', 'an', 'any', 'that', 'this', 'those', 'these', 'some', 'all', 'of')


def _head(noun: str) -> Thing:
    return Thing(noun=singular(noun), plural=singular(noun) != noun)


def _either(first: str, others: tuple[str, ...]) -> Thing:
    return Thing(noun=singular(first), other_nouns=tuple(map(singular, others)), plural=True)


def _kind(word: str) -> Thing | None:
    is_plural_noun = singular(word) != word and singular(word) in KNOWN_NOUNS
    return None if is_plural_noun else Thing(kind=(word,))


def _described(
    before: tuple[Thing, ...], head: Thing, after: tuple[Thing, ...], said: str
) -> Thing | None:
    thing = combine(head, *before, *after)
    if thing is None or (thing.number and not thing.plural) or (head.said and thing.kind):
        return None
    if thing.rank and thing.rank.measure is None:
        if not thing.rank.nth or thing.rank.origin:
            return None
        thing = replace(thing, rank=replace(thing.rank, measure='distance'))
    words = said.split()
    while words[0] in _DETERMINERS and len(words) > 1:
        words.pop(0)
    return replace(thing, said=as_written(words))


def _heads(grammar: Grammar) -> None:
    grammar.add(
        'ego',
        'i | me | we | us | you | myself | yourself | ourselves | here | [the | this] robot'
        '| [the] ego [car | vehicle | robot | agent]'
        '| (my | our | your) [own] (car | vehicle | robot)'
        '| (my | our | your) [current | present] (position | location) | where (i am | we are)',
        EGO,
    )
    grammar.add('my', "the | my | our | your | <ego> 's")
    grammar.add('head', '<noun:noun>', _head)
    grammar.add('or_noun', '[or | and | and or] <noun:noun>')
    grammar.add('head', '<first:noun> (or | and) <others:or_noun>+', _either, cost=0.6)
    grammar.add('head', '<a:noun> or (a | an) <b:noun>', lambda a, b: _either(a, (b,)), cost=0.6)
    grammar.add('head', '<a:noun> <b:noun> (or | and) <c:noun>',
                lambda a, b, c: _either(a, (b, c)), cost=0.6)  # fmt: skip
    grammar.add_each('head', {
        Thing(said='one'): 'one',
        Thing(plural=True, said='ones'): 'ones | everything',
        Thing(noun='thing', indefinite=True, said='anything'): 'anything | something',
        Thing(noun='person', indefinite=True, said='anyone'):
            'anyone | someone | anybody | somebody',
    })  # fmt: skip
    grammar.add('determiner', 'the [other] | that | this | those | these | other', Thing())
    grammar.add('determiner', '(all | each | every) [of]', Thing(plural=True))
    grammar.add('determiner', 'a | an | any [of] | some', Thing(indefinite=True))


def _adjectives(grammar: Grammar) -> None:
    grammar.add(
        'colour',
        '[<shade:shade>] <colour:colour_word> [coloured | colored | painted]',
        lambda colour, shade='': Thing(colour=colour, shade=shade),
    )
    grammar.add(
        'colour',
        '<first:colour_word> <second:colour_word>',
        lambda first, second: (
            Thing(colour=second) if COLOUR_WORDS[first] == COLOUR_WORDS[second] else None
        ),
    )
    grammar.add('colour', 'dark [coloured | colored]', Thing(colour='black', shade='dark'), 0.2)
    grammar.add('colour', 'light (coloured | colored)', Thing(colour='white', shade='light'))
    closing = '(coming | moving | heading | driving | walking | going | running)'
    grammar.add_each('movement', {
        Thing(movement='moving'): 'moving | in motion | on the move | driving | walking | running',
        Thing(movement='still'):
            'parked | stopped | stationary | static | [standing] still | at rest | motionless'
            '| non moving | immobile',
        Thing(movement='approaching'):
            f'approaching [<ego>] | oncoming | incoming | closing in [on <ego>] | coming'
            f'| {closing} (closer | nearer) [to <ego>]'
            f'| {closing} (toward | towards | at | to) <ego> | {closing} (my | our | this) way',
        Thing(movement='receding'):
            f'receding [from <ego>] | (pulling | {closing}) away [from <ego>]'
            f'| {closing} (farther | further) [away] [from <ego>]',
        where(Closing(EGO, away=False)): 'getting (closer | nearer) [to <ego>]',
        where(Closing(EGO, away=True)): 'getting (farther | further) [away] [from <ego>]',
    })  # fmt: skip
    grammar.add_each('away', {
        False: f'approaching | closing in on | (getting | {closing}) (closer | nearer) to'
        f'| {closing} (toward | towards)',
        True: f'receding from | (pulling | {closing}) away from'
        f'| (getting | {closing}) (farther | further) [away] from',
    })  # fmt: skip
    grammar.add(
        'relation',
        '<away:away> <origin:landmark>',
        lambda away, origin: None if origin == EGO else where(Closing(origin, away)),
        cost=0.1,
    )
    grammar.add(
        'rank',
        '[<nth:ordinal>] <order:superlative>',
        lambda order, nth=0: Thing(rank=Rank(order[0], order[1], nth)),
    )
    grammar.add('before', '<it:colour> | <it:movement> | <it:rank>')
    grammar.add('before', '<it:colour> and', cost=0.3)
    grammar.add('before', '<nth:ordinal>', lambda nth: Thing(rank=Rank(nth=nth)), cost=0.1)
    grammar.add('before', 'next', Thing(rank=Rank(nth=1), conditions=(Towards('front'),)))
    grammar.add(
        'before', '<n:number>', lambda n: Thing(number=int(n)) if n >= 2 and n % 1 == 0 else None
    )
    grammar.add('before', '<way:side> [hand]', lambda way: where(Towards(way)), cost=0.3)
    grammar.add('before', 'nearby', where(Near(None, NEAR_M)))
    grammar.add('before', 'visible', Thing(view='any'))
    grammar.add('before', 'detected | known | tracked', Thing())
    # These describe a thing in passing, where an unknown word may well be the point.
    grammar.add(
        'before',
        'big | large | small | little | tall | long | short | old | new | young | compact | sports'
        '| city | delivery | cargo | pickup | dump | flatbed',
        lambda said: Thing(details=(said,)),
        cost=0.9,
    )
    grammar.add('before', '<word:word>', _kind)


def _views(grammar: Grammar) -> None:
    picture = '(view | camera | cam | image | picture | photo | feed | frame)'
    grammar.add('view_name', f'[<my>] [side] <name:side> [side | facing] {picture} [{picture}]')
    grammar.add('view_name', f'[<my>] [camera] <name:camera> [{picture}]', cost=0.05)
    grammar.add(
        'view',
        '[seen | visible | shown | detected] (in | on | inside) <name:view_name>'
        '| (seen | visible) (by | from | through) <name:view_name>',
        lambda name: Thing(view=name),
    )
    grammar.add(
        'view',
        '[that] [can | does] <name:view_name> [can] (see | sees | show | shows)',
        lambda name: Thing(view=name),
    )
    grammar.add('view', 'visible | in [<my>] (view | sight | field of view)', Thing(view='any'))
    grammar.add(
        'anywhere',
        '[all] around [<ego>] | (in | on) <my> (scene | map | surroundings) | surrounding <ego>'
        '| [that] <ego> [can] (see | detect) | anywhere | (out | over) there | present | detected',
        Thing(),
    )


def _details(grammar: Grammar) -> None:
    def detail(said: str) -> Thing | None:
        return None if ' ' not in said and said.endswith('ed') else Thing(details=(said,))

    grammar.add('detail_word', '<word> | <colour_word>')
    grammar.add('detail_words', '[a | an | the | its | his | her | their | some] <detail_word>+')
    grammar.add('detail_noun', '<detail_words> [and <detail_words>]')
    grammar.add(
        'detail',
        '(with | at | on | in | inside | outside | under | along | across | through | into | down'
        '| (at | on | by | in) the (edge | side | middle | end | corner) of) <detail_noun>'
        '| <participle> [<detail_noun> | left | right | up | down | out]',
        detail,
        cost=0.2,
    )
    grammar.add(
        'clothes',
        '(wearing | in | dressed in) [a | an] <colour:colour> [[t] <garment>]'
        '| with [a | an] <colour:colour> [t] <garment>',
        lambda colour: replace(colour, worn=True),
    )


def _predicates(grammar: Grammar) -> None:
    def negated(other: Thing) -> Thing | None:
        return None if other.rank else where(Excluding(other))

    def is_a(thing: Thing) -> Thing | None:
        return thing if thing.indefinite or thing.plural or thing.rank else None

    grammar.add('property', '<it:movement> | <it:clothes> | <it:colour>')
    grammar.add('property', '<it:relation> | <it:ranking>', cost=0.1)
    grammar.add('property', '<it:direction>', cost=0.15)
    grammar.add('property', '<it:view> | <it:anywhere>', cost=0.2)
    grammar.add('property', '<thing:described>', is_a, cost=0.4)
    grammar.add('property', 'not <other:property>', negated)
    grammar.add('and_property', '[and | but] <it:property>', cost=0.3)
    grammar.add(
        'predicate',
        '[located | positioned | situated] <first:property> <rest:and_property>*',
        lambda first, rest: combine(first, *rest),
    )
    grammar.add(
        'after',
        '[located | positioned | situated] (<it:view> | <it:direction> | <it:relation>)'
        '| <it:movement> | <it:clothes> | <it:ranking> | <it:anywhere> | <it:detail>',
    )
    grammar.add('after', '(that | which | who) <be> (<it:predicate> | <it:detail>)')
    grammar.add('after', 'not <other:property>', negated, cost=0.5)
    grammar.add('property', '<it:exception>')
    grammar.add('property', 'away [from <ego>]', Thing(movement='receding'), cost=0.5)
    grammar.add('property', '(toward | towards) <ego>', Thing(movement='approaching'), cost=0.5)
    grammar.add('after', '<it:exception>')
    grammar.add(
        'exception',
        '(except [for] | excluding | other than | apart from | besides | not counting)'
        '<other:described>',
        lambda other: where(Excluding(other)),
    )
    grammar.add('after', '[with] [id | number] <it:identifier>', lambda it: Thing(id=it), cost=0.7)


def _build() -> Grammar:
    grammar = Grammar(WORDS)
    for add_rules in (
        _heads, _adjectives, _views, add_relations, _details, _predicates,
    ):  # fmt: skip
        add_rules(grammar)
    grammar.add(
        'described',
        '<first:determiner>* <before:before>* <head:head> <after:after>*',
        lambda first, before, head, after, said: _described((*first, *before), head, after, said),
    )
    grammar.add('thing', '<thing:ego> | <thing:described>')
    grammar.add('thing', 'it | he | she | they | him | them', IT)
    grammar.add('thing', '[the] (location | position | centre | center) of <thing:thing>')
    return grammar


PHRASES = _build()
