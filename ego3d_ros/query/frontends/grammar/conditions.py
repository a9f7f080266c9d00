"""The rule for "tell me when ...": a statement, as a query whose answer is yes or no."""

from functools import partial

from ego3d_ros.query import ir
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.phrases import having
from ego3d_ros.query.frontends.grammar.requests.sets import any_of, statement
from ego3d_ros.query.subjects import Closing, InPath, Selector

_BECOMES = (
    '(is | are | comes | come | gets | get | moves | move | walks | steps | drives | goes | stands'
    '| appears | becomes | become)'
)


def is_yes_or_no(query: ir.Query) -> bool:
    """Whether the answer to a query is one of the two."""
    match query:
        case ir.Check(fits=(_,)) | ir.Direction(among=(_,)) | ir.Contact(whether=True):
            return True
        case ir.Clear(asks='clear' | 'blocked') | ir.TravelTime(within_s=float()):
            return True
    return isinstance(query, ir.Exists | ir.Outnumber | ir.Compare | ir.Fits)


def add_conditions(grammar: Grammar) -> None:
    """Add the rule `condition`. An event is told in the present, and read as the state it leads to."""
    grammar.add('outcome', f'{_BECOMES} <it:predicate>')
    grammar.add_each('outcome', {
        Selector(view='any'): 'appears | appear | (shows | show) up',
        Selector(motion='approaching'): '(approaches | approach) [<ego>]',
        Selector(motion='moving'): '(starts | start) (moving | to move) | moves | move',
        Selector(motion='still'): '(stops | stop) [moving]',
        having(InPath()): f'(blocks | block | enters | enter | {_BECOMES} into) <my> (way | path | lane)',
    })  # fmt: skip
    grammar.add(
        'outcome', '(approaches | approach) <it:landmark>', lambda it: having(Closing(it)), 0.1
    )
    grammar.add('outcome', '(enters | enter) <it:view_name>', lambda it: Selector(view=it))
    grammar.add('situation', '[<bounds:how_many>] <thing:described> <fits:outcome>', statement)
    grammar.add('situation', '<thing:nobody> <fits:outcome>', partial(statement, bounds=(0, 0)))
    grammar.add('situation', '<it:question>', lambda it: it if is_yes_or_no(it) else None, cost=0.1)
    grammar.add(
        'condition',
        '<opening>* [(warn | alert | notify | inform | ping) [me | us] | watch]'
        '[whenever | when | once | while | if | as soon as | (each | every | any) time] <it:situation>',
    )
    grammar.add(
        'condition',
        '<opening>* ((watch | look) [out] for | (warn | alert) (me | us) (of | about)) <thing:described>',
        any_of,
    )
