"""What places are called, and the sentences that give the spot where one stands a name."""

import re
import unicodedata


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PLAIN_QUOTES = str.maketrans('\u2018\u2019\u201c\u201d', '\'\'""')
_LONGEST_SENTENCE = 400
_MOST_WORDS = 6

_HERE = (
    r'(?:(?:this|the current|(?:your|our) current) '
    r'(?:place|spot|area|room|zone|location|position|point|space)(?: here)?|here)'
)
_THIS = rf'(?:{_HERE}|this here|this)'
_OPENING = re.compile(
    r"(?:(?:ok(?:ay)?|hey|robot|so|now|right|please|let's|let us|we'll|we will|we|i)"
    r'(?:,? )(?!are |call it )|(?:remember|note)(?: that |[:,]? (?=(?:this|here) is|we|you)))*',
    re.IGNORECASE,
)
_CLOSING = re.compile(r'(?:,? (?:please|now|here|from now on))*[.! ]*\Z', re.IGNORECASE)
_NAMING = re.compile(
    rf'(?:(?:call|name) {_HERE}(?: as)?|(?:remember|save|store|label|record) {_HERE} as'
    rf'|{_HERE} is (?:now )?(?:called|named|known as)):? (?P<name>.+)',
    re.IGNORECASE,
)
"""These can only be about a place, so any name will do."""
_TELLING = re.compile(
    rf'(?:(?:call|name) this(?: as)?|(?:remember|save|store|label|record|mark) {_THIS} as'
    rf"|{_THIS}(?: is|'s)(?: now)?(?: called| named)?"
    r"|(?:we|you)(?: are|'re)(?: now)?(?: standing)? (?:in|at|on|inside)):? (?P<name>.+)",
    re.IGNORECASE,
)
"""These are said of anything ("this is the spare key"), so the name must be of a kind of place."""
_NAME = re.compile(r"[\w#][\w\s#'/&-]*(?:\.\d[\w\s.-]*)?")
_NUMBER = re.compile(
    r'#?[a-z]{0,2}-?\d[\w.-]*|[a-z]|number|one|two|three|four|five|six|seven|eight|nine|ten'
    r'|north|south|east|west|alpha|bravo|charlie|delta'
)
_GRAMMAR = _words(
    'is are was were has have had will can not no that this it i we you they he she where when '
    'which who what why how if because but so then until'
)
_DESCRIBING = _words(
    'a an the of to for from with without in on at by near and or also just still very too really '
    'probably maybe definitely wrong correct same other only last next previous best worst most '
    'least better worse another some'
)
_ANY_PLACE = _words('place spot area room zone location position point space site side')
_KINDS_OF_PLACE = _ANY_PLACE | _words(
    'airlock aisle alcove alley annex apron archive arena atrium attic auditorium backlot balcony '
    'bar barn base basement bay bench berth block booth bridge building bunker cabin cafe café '
    'cafeteria cage campus canteen carport cell cellar center centre chamber chapel charger '
    'checkout checkpoint clinic closet compound concourse conservatory corner corridor counter '
    'court crossing crosswalk cubicle deck den department depot desk dispatch dock door dorm '
    'dormitory drive elevator enclosure entrance entry exit factory farm field floor forecourt '
    'foyer freezer gallery garage garden gate goods-in goods-out ground gym hall hangar harbor '
    'harbour headquarters home hub intersection junction kiosk kitchen kitchenette lab laboratory '
    'landing lane laundry lavatory lawn level library lift line lobby loft lot lounge mezzanine '
    'nook nursery office orchard paddock pad pantry park parking parlor parlour passage path '
    'patio pavement pavilion pen pharmacy pier pit plant platform playground plaza pool porch '
    'port quay rack ramp receiving reception restaurant road roof rooftop row section sector shed '
    'shelter shipping showers sidewalk square stable stage staircase stairs stairwell stall stand '
    'station stop storage store street studio study suite terminal terrace theater theatre toilet '
    'tower tunnel unit vault veranda vestibule ward wash wc wharf wing workbench workspace '
    'workstation driveway doorway entryway gangway hallway passageway pathway runway stairway '
    'taxiway walkway'
)
_ENDINGS = ('room', 'house', 'yard', 'shop')


def name_key(name: str) -> str:
    """Return what two spellings of one name share: neither case nor a leading "the" counts."""
    return plain_name(name).casefold()


def plain_name(name: str) -> str:
    """Return a name as it is stored: with single spaces, composed accents and no leading "the"."""
    words = unicodedata.normalize('NFC', name).translate(_PLAIN_QUOTES).split()
    while len(words) > 1 and words[0].casefold() == 'the':
        del words[0]
    return ' '.join(words)


def place_named_by(text: str) -> str:
    """Return the name that a sentence such as "This is the kitchen" gives, or an empty string."""
    if len(text) > _LONGEST_SENTENCE:
        return ''
    said = _CLOSING.sub(
        '', ' '.join(unicodedata.normalize('NFC', text).translate(_PLAIN_QUOTES).split())
    )
    opening = _OPENING.match(said)
    said = said[opening.end() if opening else 0 :]
    naming = _NAMING.fullmatch(said)
    if not (found := naming or _TELLING.fullmatch(said)):
        return ''
    phrase = found['name'].strip('"\'. ')
    article, _, rest = phrase.partition(' ')
    is_definite = article.casefold() in ('the', 'our') and bool(rest)
    name = rest.strip('"\'') if is_definite else phrase
    words = name.casefold().split()
    if not _NAME.fullmatch(name) or len(words) > _MOST_WORDS or not _GRAMMAR.isdisjoint(words):
        return ''
    if naming:
        return '' if words[0] in ('a', 'an') and words[1:] else name
    return name if _is_of_a_place(name, is_definite) else ''


def _is_of_a_place(name: str, is_definite: bool) -> bool:
    words = name.casefold().split()
    is_numbered = False
    while len(words) > 1 and _NUMBER.fullmatch(words[-1]):
        is_numbered = bool(words.pop())
    *before, head = words
    if not _DESCRIBING.isdisjoint(before):
        return False
    if not is_numbered and head in _ANY_PLACE and before in ([], ['right']):
        return False
    is_owned = any(word == 'my' or word.endswith("'s") for word in before)
    # With none of these it describes: "this is slippery ground".
    if before and not (is_definite or is_numbered or is_owned or name.istitle()):
        return False
    return any(
        noun in _KINDS_OF_PLACE or noun.endswith(_ENDINGS)
        for noun in (head, head.removesuffix('s'), head.rpartition('-')[2])
    ) and head not in ('broom', 'mushroom', 'lanyard')
