"""Requests about travel time, time to contact and free space."""

from typing import Any

from ego3d_ros.query import ir
from ego3d_ros.query.directions import Way
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.phrases import IT
from ego3d_ros.query.frontends.grammar.premises import MOVE_VERBS
from ego3d_ros.query.frontends.grammar.requests.shared import WHAT_IS, WILL
from ego3d_ros.query.subjects import EGO, Selector, Subject

_ANYTHING = Selector(article='any')


def add_travel(grammar: Grammar) -> None:
    """Add the rules for travel and contact times."""

    def travel(subject: Subject, origin: Selector = EGO) -> ir.Query:
        return ir.TravelTime(subject=subject, origin=EGO if origin == IT else origin)

    grammar.add(
        'how_long',
        'how (long | soon | much time | many (seconds | minutes)) | when | what time'
        f'| {WHAT_IS} [estimated] (time | travel time | eta)',
    )
    go = f'({MOVE_VERBS} | get | gets | run)'
    arrive = '(reach | reaches | (arrive | arrives) at)'
    to = '[straight] (to | (toward | towards) [to])'
    grammar.add(
        'request',
        f'<how_long> [{WILL} it (take | be) | it (takes | would take | will take)'
        '| is (needed | required) | is [it | the (trip | journey | drive | walk)]]'
        '[for | until | till | before | will | would | do | does | can | could]'
        '[<origin:thing>] [need | take] [to]'
        f'([{go} | cover the distance] [from <origin:thing>] {to} | {arrive})'
        '<subject:spot> [from <origin:thing>]',
        travel,
    )
    grammar.add(
        'request',
        f'<how_long> [{WILL} it take] [to ({go} | cover the distance)] between <ends:two>',
        lambda ends: ir.TravelTime(**ends),
    )
    grammar.add(
        'request',
        f'<how_long> {WILL} (the | a) (trip | journey | drive | walk) <ends:span> take',
        lambda ends: ir.TravelTime(**ends),
    )
    grammar.add(
        'request',
        f'(can | could | will | would) <origin:thing> ({go} {to} | {arrive}) <subject:thing>'
        '(in | within) [under | less than] <within_s:duration>',
        lambda **parts: ir.TravelTime(**parts),
    )
    crash = '(contact | collision | impact)'
    hit = '(hit | hits | (collide | collides) with | (crash | crashes | run | runs) into)'
    grammar.add('crash', f'<ego> [going to | about to] {hit} <subject:thing>')
    grammar.add('crash', f'<subject:thing> [going to | about to] {hit} <ego>')
    grammar.add('crash', '<ego> on a collision course with <subject:thing>')
    grammar.add('crash', '<subject:thing> on a collision course [with <ego>]')
    grammar.add(
        'request',
        f'(<how_long> (to | until | till | before) {crash} | {WHAT_IS} ttc)'
        '[(with | for | to | of) <subject:thing>]'
        '| <how_long> [do <ego> have] (until | till | before | will | would) <subject:crash>',
        lambda subject=_ANYTHING: ir.Contact(subject=subject),
    )
    grammar.add(
        'request',
        '<how_long> (until | till | before | will) <subject:described> (reach | reaches | (get | gets) to) <ego>',
        lambda subject: ir.Contact(subject=subject),
        cost=-0.1,
    )
    grammar.add(
        'request',
        f'(will | <be>) <subject:crash> | is there (a | any) (risk | danger) of [a] {crash}'
        '[with <subject:thing>]',
        lambda subject=_ANYTHING: ir.Contact(subject=subject, whether=True),
    )


def add_free_space(grammar: Grammar) -> None:
    """Add the rules for free space."""

    def clear(asks: Any = 'clear', way: Way = 'front', metres: float | None = None) -> ir.Clear:
        return ir.Clear(way=way, distance_m=metres, asks=asks)

    grammar.add_each('state', {
        'clear': '(clear | free | open | unobstructed | empty) [of obstacles]',
        'blocked': 'blocked | obstructed',
    })  # fmt: skip
    grammar.add('whither', '<way:bearing> [[of] <ego>] | <way:course>')
    far = '[(for | within | over | up to) [the next | at least] <metres:length>]'
    route = '[<my>] [<way:side>] (way | path | road | lane | route | space | area | aisle | street)'
    grammar.add(
        'request',
        f'<be> ({route} | it | the next <metres:length> | <my> <way:side> [side])'
        f'[<way:whither>] <asks:state> [<way:whither>] {far} [<way:whither>]'
        f'| {route} [<way:whither>] [<be> | becomes | gets] <asks:state> {far}'
        '| (can <ego> | (is there | do <ego> have) [enough] (room | space) to | [is it] (clear | safe | ok) to)'
        f'{MOVE_VERBS}'
        f'(<way:whither> [[by | for] <metres:length>] | <metres:length> <way:whither>)',
        clear,
    )
    grammar.add(
        'request',
        '(can <ego> | (is there | do <ego> have) [enough] (room | space) to | [is it] (clear | safe | ok) to)'
        '(reverse | back up) [[by | for] <metres:length>]',
        lambda metres=None: clear('clear', 'back', metres),
    )
    grammar.add(
        'request',
        f'<how_far> [<way:whither>] can <ego> {MOVE_VERBS} [<way:whither>]'
        '| how much (free | clear | open) (space | room) [is [there] | do <ego> have]'
        '[<way:whither>]'
        '| how much (space | room) (is [there] | do <ego> have) <way:whither>'
        f'| <how_far> [<way:whither>] <be> {route} [<way:whither>] (clear | free)',
        lambda way='front': clear('how far', way),
    )
    fit = '(fit | pass | squeeze | get | drive | go) [through | in]'
    grammar.add(
        'sides', '(between | through the gap between) <ends:two>', lambda ends: (*ends.values(),)
    )
    grammar.add('sides', '(under | beneath | underneath) <it:thing>', lambda it: (it,))
    grammar.add(
        'request',
        f'(can | could | will | would | does | do) <subject:thing> {fit} <between:sides>'
        f'| is there [enough] (room | space) [for <subject:thing>] [to {fit}] <between:sides>',
        lambda between, subject=EGO: ir.Fits(subject=subject, between=between),
    )
