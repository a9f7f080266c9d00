"""The words of questions about the past, as pieces of regular expressions."""

import re

from ego3d_ros.memory.search.words import STOP_WORDS
from ego3d_ros.query.history.plans import Pick

AGENT_NOUN = r'(?:robots?|agents?|units?|bots?|members?)'
WHO = (
    rf'(?:(?:different |distinct )?(?:{AGENT_NOUN}|ones?)|(?:one )?of (?:the |our |my |these )?'
    rf'(?:{AGENT_NOUN}|fleet|them|us|you)(?: in the fleet)?)'
)
_AGENTS = r'(?:both |either )?AGENT\d+(?:(?: ,)?(?: and| or| ,) AGENT\d+(?= |$))*'
_ANYONE = (
    rf'(?:(?:any|some)one|(?:(?:any|one|some) of (?:the |our |my )?|any |an? |some |the |our )'
    rf'(?:{AGENT_NOUN}|fleet|team)|(?:any|one) of (?:us|you|them)|we|us)'
)
_OTHERS = (
    rf'(?:(?:(?:any|some|every)one )?else|(?:any |the )?(?:an)?other (?:{AGENT_NOUN}|one)'
    r'|the others)'
)
_EVERYONE = rf'(?:everyone|everybody|(?:all|each|every|both)(?: of)?(?: the)? {AGENT_NOUN})'
SUBJECT = re.compile(
    rf'\b(?:(?P<named>{_AGENTS})|(?P<me>i|you|me|my|your|this robot)|(?P<others>{_OTHERS})'
    rf'|(?P<all>{_EVERYONE})|{_ANYONE})\b'
)
SEE = (
    r'(?:see|sees|saw|seen|seeing|spot(?:s|ted|ting)?|detect(?:s|ed|ing|ions?)?'
    r'|notic(?:e|es|ed|ing)|observ(?:e|es|ed|ing|ations?)|sight(?:ed|ings?)|encounter(?:s|ed|ing)?'
    r'|(?:come|came|run|ran) across|(?:catch|caught|have|had|get|got) (?:sight|a glimpse|a view) of'
    r'|(?:lay|laid|have|had) eyes on|glimpsed?|visible|within (?:view|sight)|find|found'
    r'|(?:in|on) (?:its |their |the |your |my )?(?:field of )?(?:view|sight|cameras?))'
)
PASS = (
    r'(?:pass(?:es|ed|ing)?|visit(?:s|ed|ing)?|go|goes|went|gone|going|cross(?:ed|ing)?|stay(?:ed)?'
    r'|spend|spent|(?:drive|drove|driven|driving|travel|travell?ed|move|moved|roll|rolled|walk'
    r'|walked)(?= (?:past|through|by|to|into))|located|present|trips?)'
)
ARRIVE = (
    r'(?:enter(?:s|ed|ing)?|arriv(?:e|es|ed|ing|als?)|reach(?:es|ed|ing)?|get|got|come|came'
    r'|return(?:ed)?|(?:make|made) it|(?:show|showed|turn|turned) up)'
)
LEAVE = r'(?:leave|leaves|left|leaving|exit(?:ed)?|depart(?:ed)?)'
STOP = (
    r'(?:stop(?:s|ped|ping)?|halt(?:s|ed)?|brak(?:e|ed)|paus(?:e|ed)|wait(?:ed|ing)?|yield(?:ed)?)'
)
ACTIVITIES = {
    'charging': r'(?:(?:re)?charg(?:e|es|ed|ing)(?: up)?(?: (?:its|their) batter\w+)?|plugged in'
    r'|on (?:charge|the charger))',
    'stopped': rf'(?:{STOP}(?: moving| driving)?|stationary|idle|idling|parked|at a standstill'
    r'|(?:stand|standing|stood) still)',
    'moving': r'(?:mov(?:e|es|ed|ing)|driv(?:e|es|en|ing)|drove|in motion|on the move)(?: around)?',
    'speech': r'(?:say|said|saying|speak|spoke|speaking|announce|announced)',
}
BEGIN = r'(?:start(?:s|ed|ing)?|begin|began|begun)'
FINISH = r'(?:finish(?:es|ed|ing)?|stop(?:s|ped)?|end(?:ed)?|done)'
DOING = (
    r'(?:up to|going on|go on|went on|happen(?:s|ed|ing)?|occur(?:red)?|(?:take|took) place'
    r'|activity|activities|busy with|working on)'
)
PLACE = (
    r'(?:(?:in|at|inside|into|to|on|near|by|around|through|past|from|within|out of) )*'
    r'(?:the |a )?PLACE\d+'
)
# "The first to arrive" selects, and "the first aid kit" does not.
_SELECTS = (
    rf'(?= ?(?:$|,|(?:time|one|person|{AGENT_NOUN}|place|thing|known|to|at|in|on|by|that|use|be'
    rf'|do|the|a|an|out|among|AGENT\d+|\w+ed|{SEE}|{PASS}|{ARRIVE}|{LEAVE}|stop|charge)\b))'
)
PICKS: tuple[tuple[Pick, str], ...] = (
    ('last', r'(?:most recent(?:ly)?|latest|more recently)'),
    ('first', r'(?:earliest|soonest|initially|earlier$|sooner$)'),
    ('last', rf'(?:(?<!the )last|last{_SELECTS})'),
    ('first', rf'(?:(?<!the )first|first{_SELECTS})'),
    ('most', r'(?:most|longest|longer$|more(?= often| time|$))(?: often| frequently| times?)?'),
    ('least', r'(?:(?<!at )least|fewest|shortest)(?: often| frequently| times?)?'),
)
AFTER_PICK = (
    rf'(?: (?:time|one|{AGENT_NOUN}|place|thing|object|known|person(?= to| who| that)))?'
    r'(?: to(?! (?:the |PLACE))| that| who| when| where)?'
)
TOGETHER = (
    r'(?:at (?:around |about )?the same time|simultaneously|together|at once|concurrently'
    r'|in the same (?:place|area|room|zone))'
)
AUXILIARY = r'(?:did|do|does|was|were|is|are|am|has|have|had|been|be|being|there|ever|the|for|by)'
FILLERS = STOP_WORDS | frozenset(
    [
        'am',
        'any',
        'anywhere',
        'somewhere',
        'ever',
        'already',
        'yet',
        'still',
        'far',
        'just',
        'also',
        'total',
        'altogether',
        'overall',
        'different',
        'distinct',
        'separate',
        'some',
        'back',
        'spend',
        'spent',
        'time',
        'times',
        'us',
        'fleet',
        'currently',
        'now',
        'right',
        'earlier',
        'previously',
    ]
)
# A record that shows the use of a thing seldom says "use".
LIGHT_VERBS = frozenset({'use', 'uses', 'used', 'using', 'make', 'made'})
# Words that change a question's meaning, if no rule has taken them.
UNREAD = re.compile(
    r'\b(?:or|nor|not|never|no|noone|none|only|except|without|but|besides|than|second|third|twice'
    r'|again|next|nearest|closest|farthest|furthest|biggest|largest|smallest|fastest|slowest|if'
    r'|unless|because|why|how|which|who|whose|where|what|average|usually|always|every|each|all|both'
    r'|same|other|more|less|fewer|least|will|should|could|would|tomorrow|ago|week|fortnight|weekend|month'
    r'|year|hours?|minutes?|seconds?|meters?|metres?|feet|before|after|while|when|until|since'
    r'|between|ITEM)\b'
)
