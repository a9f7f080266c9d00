"""The grammar of questions: premises around one request, which is made of referring phrases."""

from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.premises import PREMISES, supposing
from ego3d_ros.query.frontends.grammar.requests import comparisons, distances, driving, places, sets


def _build() -> Grammar:
    grammar = Grammar(PREMISES)
    for add_rules in (
        distances.add_distances,
        driving.add_times,
        places.add_places,
        comparisons.add_comparisons,
        sets.add_sets,
        sets.add_attributes,
        driving.add_free_space,
    ):
        add_rules(grammar)
    grammar.add(
        'opening',
        '(hey | hi | hello | ok | okay) [there | robot] | so | and | well | excuse me | robot'
        '| then | [quick] question | (can | could | would | will) you | do you know | any idea'
        '| give | (tell | give | show) (me | us) | let (me | us) know | i wonder | i am wondering'
        '| i (want | need | would like) to know | i (want | need) | if | whether | about | say'
        '| estimate | measure | calculate | compute | determine | report | check | work out'
        '| find [out] | get | is it true that',
        cost=0.01,
    )
    grammar.add(
        'closing',
        'thanks | thank you | for me | in total | altogether | total | at all | or not | then'
        '| yes or no | true or false | in a straight line | as the crow flies'
        '| do you think | would you say'
        '| at (my | our | the | this | its) (current | present) speed | at this (speed | rate)'
        '| (answer | reply | respond) [with | in] [a | the | one] [single]'
        '(yes or no | number | word | letter) [only] | answer | give the answer',
        cost=0.01,
    )
    grammar.add(
        'question',
        '<opening>* <before:premise>* <opening>* <plan:request> <after:premise>* <closing>*',
        lambda before, plan, after: supposing(plan, before + after),
    )
    return grammar


QUESTIONS = _build()
