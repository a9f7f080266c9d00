"""Builds the grammar from the files in `rules/`.

    name = pattern => value @cost ; another pattern
      = a third pattern, and any indented lines that go on from it

`chart` explains the patterns. A value is a Python expression, of the slots (`None` where one was
left out), `slots`, `said` (the words matched), `known` (the lexicon) and the names of the modules
below. `None` refuses the reading. With no value, it is that of the only slot, or else the words.
"""

import ast
import builtins
import math
import re
from collections.abc import Callable
from dataclasses import MISSING, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from ego3d_ros.core.colours import colour_match
from ego3d_ros.core.recall import ALWAYS
from ego3d_ros.query import ir, subjects
from ego3d_ros.query.frontends.grammar import (
    clauses,
    premises,
    requests,
    site,
    terminals,
    things,
    times,
)
from ego3d_ros.query.frontends.grammar.chart import Action, Grammar
from ego3d_ros.query.frontends.grammar.clauses import parts
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.subjects import Selector

_FILES = 'words times things clauses premises measures objects past site questions'
"""Of two readings that cost the same, the earlier rule's wins."""
_RULE = re.compile(r'^(\w*) += (.*(?:\n {4}.*)*)', re.MULTILINE)
_ALTERNATIVE = re.compile(r'(.*?)(?: => (.*?))?(?: @(-?[\d.]+))?')


@cache
def grammar() -> Grammar:
    """Return the grammar, which is built when it is first needed."""
    rules, names = Grammar(in_one_sentence=('described', 'clause')), _names()
    terminals.add_terminals(rules)
    times.add_terminals(rules)
    for file in _FILES.split():
        text = (Path(__file__).parent / 'rules' / f'{file}.grammar').read_text(encoding='utf-8')
        name = ''
        for given, body in _RULE.findall(text):
            name = given or name
            for alternative in ' '.join(body.split()).split(' ; '):
                parts = _ALTERNATIVE.fullmatch(alternative)
                assert parts is not None
                pattern, value, cost = parts.groups()
                action = _action(pattern, value, names) if value else None
                rules.add(name, pattern, action, float(cost or 0))
    rules.require_defined()
    return rules


def _action(pattern: str, value: str, names: dict[str, Any]) -> Action:
    """Compile a value, and refuse one that uses a name which does not exist."""
    code = compile(value, f'<{value}>', 'eval')
    absent = dict.fromkeys(re.findall(r'<(\w+):', pattern))
    used = {node.id for node in ast.walk(ast.parse(value)) if isinstance(node, ast.Name)}
    if unknown := used.difference(absent, names, vars(builtins), ('slots', 'said', 'known')):
        raise NameError(f'the rule {pattern!r} uses {unknown}')

    def action(slots: dict[str, Any], said: str, known: Lexicon) -> Any:
        return eval(code, names, {**absent, **slots, 'slots': slots, 'said': said, 'known': known})

    return action


def _names() -> dict[str, Any]:
    names = {name: getattr(math, name) for name in ('tau', 'floor', 'ceil')}
    names |= {'replace': replace, 'colour_match': colour_match, 'ALWAYS': ALWAYS}
    for module in (subjects, terminals, times, things, clauses, premises, requests, site):
        names |= vars(module)
    classes = (*(each for each in vars(ir).values() if isinstance(each, type)), Selector)
    names |= {
        cls.__name__: _lenient(cls)
        for cls in classes
        if issubclass(cls, ir.Query | ir.Move | Selector)
    }
    return {**names, 'Parts': parts}


def _lenient(cls: Any) -> Callable[..., Any]:
    """Let `None` stand for a field's default, and refuse the reading if it has none."""
    needed = [each.name for each in fields(cls) if each.default is MISSING]

    def build(**given: Any) -> Any:
        given = {name: value for name, value in given.items() if value is not None}
        return cls(**given) if all(name in given for name in needed) else None

    return build
