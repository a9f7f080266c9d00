"""What the nouns for things mean: plurals, synonyms, kinds and classes."""

ANYTHING = 'object'


def _words(text: str) -> list[str]:
    return [word.replace('_', ' ') for word in text.split()]


def _table(groups: dict[str, str]) -> dict[str, tuple[str, ...]]:
    """Turn `label: words for it` into `word: its labels`."""
    table: dict[str, tuple[str, ...]] = {}
    for label, words in groups.items():
        for word in _words(words):
            table[word] = (*table.get(word, ()), label)
    return table


_SYNONYMS = _table({
    ANYTHING: 'thing item obstacle obstruction target',
    'person': 'pedestrian human walker individual passerby',
    'car': 'automobile auto motorcar passenger_car',
    'truck': 'lorry',
    'bicycle': 'bike cycle pushbike',
    'motorcycle': 'motorbike motor_bike',
    'traffic cone': 'cone pylon road_cone safety_cone',
    'barrier': 'barricade',
    'forklift': 'fork_lift forklift_truck',
    'box': 'carton cardboard_box',
    'shelf': 'rack shelving',
    'sofa': 'couch',
    'trash can': 'bin dustbin garbage_can rubbish_bin trash_bin',
    'traffic light': 'stoplight traffic_signal',
    'cart': 'trolley',
})  # fmt: skip

# A detector that says `car` has not said which kind of car.
_KINDS = _table({
    'car': 'suv sedan saloon hatchback coupe convertible wagon station_wagon estate crossover '
    'jeep minivan mpv limousine taxi cab',
    'van': 'minivan minibus campervan ambulance',
    'truck': 'pickup semi tanker hgv fire_engine ambulance',
    'bus': 'coach minibus shuttle',
    'person': 'man woman lady gentleman guy boy girl child kid adult worker jogger runner guard '
    'officer policeman operator rider',
    'bicycle': 'cyclist bicyclist',
    'motorcycle': 'scooter moped motorcyclist',
    'table': 'desk',
})  # fmt: skip

_CLASSES = {
    'vehicle': _words('car truck van bus motorcycle trailer forklift excavator tractor'),
    'road user': _words('car truck van bus motorcycle bicycle person'),
    'two wheeler': _words('bicycle motorcycle'),
    'bike': _words('bicycle motorcycle'),
    'animal': _words('dog cat bird horse cow sheep deer'),
    'furniture': _words('chair table sofa shelf bed cabinet bench'),
}

LOOK_ALIKES = {
    'van': ('car', 'truck'),
    'truck': ('van', 'car', 'bus'),
    'car': ('van', 'truck'),
    'bus': ('truck',),
}
"""Labels that a detector and a person often give to the same vehicle."""

ROLES = frozenset(_words(
    'police policeman patrol cop fire emergency ambulance rescue army military school taxi cab '
    'officer stolen'
))  # fmt: skip
"""Words that single a thing out by its job, which is then the point of the question."""

SCENERY = frozenset(_words(
    'road roadside roadway street lane highway driveway intersection junction crossing crossroad '
    'crosswalk corner curve bend curb kerb sidewalk pavement walkway path shoulder median side '
    'edge lot park site zone area entrance exit gate barrier barricade fence wall building house '
    'shop store station stop tree bush hedge grass pole sign light signal bridge ramp aisle floor '
    'ground dock bay door traffic distance background foreground roundabout garage'
))  # fmt: skip
"""Surroundings that people mention in passing, and that a map seldom holds."""

CLOTHES = frozenset(_words(
    'shirt tshirt top jacket coat vest dress sweater jumper hoodie uniform suit clothes clothing '
    'outfit overall blouse'
))  # fmt: skip
"""What covers the torso, and so gives a person their measured colour."""

KNOWN_NOUNS = frozenset(
    {*_SYNONYMS, *_KINDS, *_CLASSES, 'pallet'}
    | {label for table in (_SYNONYMS, _KINDS, _CLASSES) for row in table.values() for label in row}
)

_IRREGULAR = {
    'people': 'person', 'folks': 'person', 'men': 'man', 'women': 'woman', 'children': 'child',
    'policemen': 'policeman', 'gentlemen': 'gentleman', 'shelves': 'shelf', 'busses': 'bus',
    'buses': 'bus', 'minibuses': 'minibus', 'taxis': 'taxi', 'semis': 'semi', 'hoodies': 'hoodie',
    'clothes': 'clothes',
}  # fmt: skip


def singular(word: str) -> str:
    """Return the singular of a noun, or of the last word of several."""
    start, space, last = word.rpartition(' ')
    if last in _IRREGULAR:
        last = _IRREGULAR[last]
    elif last.endswith('ies') and len(last) > 4:
        last = last[:-3] + 'y'
    elif last.endswith(('xes', 'ches', 'shes', 'sses')):
        last = last[:-2]
    elif last.endswith('s') and not last.endswith(('ss', 'us', 'is')) and len(last) > 3:
        last = last[:-1]
    return start + space + last


def plural(noun: str) -> str:
    """Return the plural of a noun, for a sentence."""
    for many, one in _IRREGULAR.items():
        if noun.split()[-1:] == [one] and many != 'busses':
            return noun.removesuffix(one) + many
    if noun.endswith('y') and noun[-2:-1] not in 'aeiou':
        return noun[:-1] + 'ies'
    return noun + ('es' if noun.endswith(('s', 'x', 'ch', 'sh')) else 's')


def canonical(noun: str) -> str:
    """Return the usual word for a noun or a label: `pedestrians` gives `person`."""
    noun = singular(' '.join(noun.lower().replace('_', ' ').replace('-', ' ').split()))
    return _SYNONYMS.get(noun, (noun,))[0]


def is_a(label: str, noun: str) -> bool:
    """Whether everything with this label can be called `noun`."""
    name, wanted = canonical(label), canonical(noun)
    names = {name, canonical(name.rpartition(' ')[2]), *_KINDS.get(name, ())}
    return wanted == ANYTHING or not names.isdisjoint({wanted, *_CLASSES.get(noun, ())})


def may_be_a(label: str, noun: str) -> bool:
    """Whether `noun` is one kind of what the label names, as an SUV is of a car."""
    return canonical(label) in _KINDS.get(canonical(noun), ())
