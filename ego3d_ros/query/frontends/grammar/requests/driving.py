"""Requests about travel time, time to contact and free space."""

from typing import Any

from ego3d_ros.query import ir as plans
from ego3d_ros.query.directions import Way
from ego3d_ros.query.frontends.grammar.chart import Grammar
from ego3d_ros.query.frontends.grammar.premises import MOVE_VERBS
from ego3d_ros.query.frontends.grammar.requests.shared import WHAT_IS, WILL
from ego3d_ros.query.subjects import EGO, IT, Thing

_ANYTHING = Thing(indefinite=True, said='object')


def add_times(grammar: Grammar) -> None:
    """Add the rules for travel and contact times."""

    def travel(target: Thing, origin: Thing = EGO) -> plans.TravelTime:
        return plans.TravelTime(target=target, origin=EGO if origin == IT else origin)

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
        '<target:thing> [from <origin:thing>]',
        travel,
    )
    grammar.add(
        'request',
        f'<how_long> [{WILL} it take] [to ({go} | cover the distance)] between <ends:two>',
        lambda ends: plans.TravelTime(**ends),
    )
    grammar.add(
        'request',
        f'<how_long> {WILL} (the | a) (trip | journey | drive | walk) <ends:span> take',
        lambda ends: plans.TravelTime(**ends),
    )
    grammar.add(
        'request',
        f'(can | could | will | would) <origin:thing> ({go} {to} | {arrive}) <target:thing>'
        '(in | within) [under | less than] <within_s:duration>',
        lambda **parts: plans.TravelTime(**parts),
    )
    crash = '(contact | collision | impact)'
    hit = '(hit | hits | (collide | collides) with | (crash | crashes | run | runs) into)'
    grammar.add('crash', f'<ego> [going to | about to] {hit} <target:thing>')
    grammar.add('crash', f'<target:thing> [going to | about to] {hit} <ego>')
    grammar.add('crash', '<ego> on a collision course with <target:thing>')
    grammar.add('crash', '<target:thing> on a collision course [with <ego>]')
    grammar.add(
        'request',
        f'(<how_long> (to | until | till | before) {crash} | {WHAT_IS} ttc)'
        '[(with | for | to | of) <target:thing>]'
        '| <how_long> [do <ego> have] (until | till | before | will | would) <target:crash>',
        lambda target=_ANYTHING: plans.Contact(target=target),
    )
    grammar.add(
        'request',
        f'(will | <be>) <target:crash> | is there (a | any) (risk | danger) of [a] {crash}'
        '[with <target:thing>]',
        lambda target=_ANYTHING: plans.Contact(target=target, whether=True),
    )


def add_free_space(grammar: Grammar) -> None:
    """Add the rules for free space."""

    def clear(asks: Any = 'clear', way: Way = 'front', metres: float | None = None) -> plans.Clear:
        return plans.Clear(way=way, distance_m=metres, asks=asks)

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
        f'| {route} [<way:whither>] [<be>] <asks:state> {far}'
        '| (can <ego> | (is there | do <ego> have) [enough] (room | space) to | is it clear to)'
        f'{MOVE_VERBS}'
        f'(<way:whither> [[by | for] <metres:length>] | <metres:length> <way:whither>)',
        clear,
    )
    grammar.add(
        'request',
        '(can <ego> | (is there | do <ego> have) [enough] (room | space) to | is it clear to)'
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
