"""What each kind of object is usually like: built in, and extended by a user's file."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.nouns import ANYTHING, canonical
from ego3d_ros.core.settings.perception import Environment, PerceptionSettings
from ego3d_ros.core.yaml_file import read_yaml_mapping

_DATA = Path(__file__).with_name('data')
_CLASS_NAMES = {
    'diningtable': 'table',
    'pottedplant': 'plant',
    'tvmonitor': 'tv',
    'cellphone': 'phone',
}
"""Of COCO and Pascal VOC, where they are no everyday synonym of the label."""
_KIND_SHARPNESS = 2.0
"""A detector's scores for the kinds of one thing lie closer together than their odds do."""
_Metres = Annotated[float, Field(gt=0, le=100)]
_Share = Annotated[float, Field(ge=0, le=1)]


class Prior(BaseModel):
    """One entry of a priors file.

    Attributes:
        size: Length, width and height; `None` if it could be any size.
        spread: The standard deviation of the height, as a fraction of it.
        speed: A usual speed in metres a second; 0 for what does not move by itself.
        on_ground: Whether the bottom of its box can be taken to touch the ground.
        group: Labels in one group can be mistaken for each other, and compete for one object.
        prompts: What the detector is asked for; empty for the label itself.
        kinds: The height of each kind that looks different, and how common it is.
        sensitivity: Multiplies its scores from any detector.
        colour_band: The part of its height, from the top, that shows its colour.
        standing: Whether it is in the default vocabulary.
    """

    model_config = ConfigDict(frozen=True, extra='forbid', allow_inf_nan=False)

    size: tuple[_Metres, _Metres, _Metres] | None = None
    spread: float = Field(default=0.2, gt=0, le=1)
    speed: float = Field(default=0.0, ge=0, le=100)
    on_ground: bool = True
    group: str = ''
    prompts: tuple[str, ...] = ()
    kinds: dict[str, tuple[_Metres, _Share]] = Field(default={}, max_length=20)
    sensitivity: float = Field(default=1.0, gt=0, le=10)
    colour_band: tuple[_Share, _Share] = (0.2, 0.8)
    standing: bool = False

    def heights_by_look(self, scores: Floats) -> Floats:
        """Return the likely height for each row of scores for `kinds`; NaN for a row of zeros."""
        heights_m, shares = np.array(list(self.kinds.values())).T
        odds = shares * scores**_KIND_SHARPNESS
        totals = odds.sum(axis=1)
        return np.asarray(np.exp(odds @ np.log(heights_m) / np.where(totals, totals, np.nan)))

    @field_validator('colour_band')
    @classmethod
    def _runs_downwards(cls, band: tuple[float, float]) -> tuple[float, float]:
        if band[0] >= band[1]:
            raise ValueError('the first number must be the smaller')
        return band


class _Listing(BaseModel):
    """One entry of `environments.yaml`, which explains the fields."""

    model_config = ConfigDict(frozen=True, extra='forbid')

    signs: tuple[str, ...]
    vocabulary: tuple[str, ...]
    others: tuple[str, ...] = ()
    decoys: tuple[str, ...] = ()
    faintest: float = 0.0
    sensitivities: dict[str, float] = {}
    priors: dict[str, dict[str, object]] = {}


@dataclass(frozen=True, kw_only=True)
class Repertoire:
    """What the detectors in use can find.

    Attributes:
        classes: Of the closed-set detector.
        reported: The labels that the user's own detector has given so far.
        is_open: Whether one takes any phrase.
        sensitivities: Of that one, for the labels that it is shy of.
    """

    classes: tuple[str, ...] = ()
    reported: tuple[str, ...] = ()
    is_open: bool = True
    sensitivities: Mapping[str, float] = field(default_factory=dict)


class Priors:
    """The priors of one environment, and the vocabulary in use.

    Attributes:
        decoys: Phrases that compete with the vocabulary for a box, and are never reported.
        faintest: The weakest box that counts, as a share of the threshold.
        sought: The part of the vocabulary that the networks are asked for.
        classes: The label of each class of the closed-set detector, or '' if it is not sought.
        reported: The part that the user's own detector has given.
        kinds: Those of all sought labels, where they are no labels themselves.
        open_labels: Those that only the open-vocabulary detector can find.
    """

    def __init__(
        self,
        settings: PerceptionSettings,
        environment: Environment | None = None,
        repertoire: Repertoire | None = None,
    ) -> None:
        """`environment` is by default that of the settings, and outdoor if they leave it open."""
        given, repertoire = settings.environment, repertoire or Repertoire()
        self.environment: Environment = environment or ('outdoor' if given == 'auto' else given)
        listing, local, everywhere = _built_in(self.environment)
        named = (*settings.vocabulary, *settings.extra_vocabulary, *repertoire.reported)
        self._known = {**local, **{name: everywhere[name] for name in named if name in everywhere}}
        if settings.priors_file:
            path = Path(settings.priors_file).expanduser()
            self._known = _extended(self._known, read_yaml_mapping(path), path)
        # Outdoors most things stand on the ground; indoors as many are on tables and shelves.
        # What a user lists does not lose its range because the robot has driven through a door.
        is_listed = given == 'auto' and bool(settings.vocabulary or settings.extra_vocabulary)
        self._unknown = Prior(on_ground=self.environment == 'outdoor' or is_listed, speed=1.0)
        standing = (label for label, prior in self._known.items() if prior.standing)
        wanted = (*(settings.vocabulary or standing), *settings.extra_vocabulary)
        if not wanted:
            raise InputError(f'{settings.priors_file} leaves no label in the vocabulary')
        self._names = {_plain(label): label for label in (*everywhere, *self._known, *wanted)}
        self._wanted = wanted = tuple(dict.fromkeys(wanted))

        reported = dict.fromkeys(map(self.label_of, repertoire.reported))
        self.reported = [each for each in reported if each in wanted or not settings.vocabulary]
        # The networks look for them too, or a camera with no topic would seem to have none.
        wanted += tuple(each for each in self.reported if each not in wanted and _is_a_noun(each))
        self.classes = tuple(self._label_among(wanted, name) for name in repertoire.classes)
        self.sought = tuple(each for each in wanted if repertoire.is_open or each in self.classes)
        # With no network, only the user can say what is looked for before it has been found. An
        # empty vocabulary would read as an unknown one, of which anything may be absent.
        stated = () if self.sought else (*settings.vocabulary, *settings.extra_vocabulary)
        labels = [*self.sought, *stated, *self.reported] or [ANYTHING]
        self.vocabulary = tuple(dict.fromkeys(labels))
        self.open_labels = frozenset(self.sought) - {*self.classes}

        kinds = (kind for label in self.sought for kind in self[label].kinds)
        self.kinds = tuple(kind for kind in dict.fromkeys(kinds) if kind not in self.sought)

        own = {*settings.vocabulary, *settings.extra_vocabulary}
        self._stock = () if settings.vocabulary else set(listing.vocabulary) - own
        rare = {
            label: each for label, each in listing.sensitivities.items() if label in self._stock
        }
        self._open_sensitivities = {**repertoire.sensitivities, **rare}
        self.decoys = tuple(each for each in listing.decoys if self._stock and each not in own)
        self.faintest = listing.faintest

    def __getitem__(self, phrase: str) -> Prior:
        """Return the prior of a label, or of the label that ends a phrase such as "red truck"."""
        if phrase in self._known:
            return self._known[phrase]
        endings = _endings(phrase)
        return next((self._known[end] for end in endings if end in self._known), self._unknown)

    def label_of(self, name: str) -> str:
        """Return the label for what a user's detector calls a thing: `sofa` for `couch`."""
        if name in self._wanted:
            return name
        return self._names.get(_plain(name)) or self._label_among(self._known, name) or name

    def sensitivity(self, label: str, *, as_phrase: bool) -> float:
        """Return what multiplies a label's scores: the user's choice, or else the detector's."""
        prior = self[label]
        if as_phrase and 'sensitivity' not in prior.model_fields_set:
            return next(filter(None, map(self._open_sensitivities.get, _endings(label))), 1.0)
        return prior.sensitivity

    def _label_among(self, labels: Collection[str], name: str) -> str:
        """Return the label that a class's name is another word or a prompt for, or ''."""
        by_name = (label for label in labels if _plain(label) == _plain(name))
        by_prompt = (
            label
            for label in labels
            if label in self._known and _plain(name) in map(_plain, self._known[label].prompts)
        )
        return next(by_name, '') or next(by_prompt, '')

    def prompts(self, label: str) -> tuple[str, ...]:
        """Return what to ask the detector for, leaving other standing labels their own names."""
        listed = self._known[label].prompts if label in self._known else ()
        kept = tuple(each for each in listed if each == label or each not in self.vocabulary)
        return kept or (label,)

    def may_be_clutter(self, label: str) -> bool:
        """Whether `decoys` and `faintest` apply to a label.

        A user's own may mean just such a thing, and a person in plain view can score very low.
        """
        return label in self._stock and label != 'person'

    def group(self, label: str) -> str:
        """Return a name shared by the labels that may describe one and the same object."""
        return self[label].group or label


def priors_by_environment(
    settings: PerceptionSettings, repertoire: Repertoire | None = None
) -> dict[Environment, Priors]:
    """Return the priors of each environment that the settings allow."""
    return {name: Priors(settings, name, repertoire) for name in settings.environments}


def signs_of(environment: Environment) -> tuple[str, ...]:
    """Return the phrases for what shows that a robot is in an environment."""
    return _built_in(environment)[0].signs


def _is_a_noun(label: str) -> bool:
    """A class with no name is reported as `class 17`, and a box with no class as `object`."""
    return not re.fullmatch(r'class \d+|object', label)


@lru_cache(maxsize=4096)
def _endings(phrase: str) -> tuple[str, ...]:
    words = phrase.split()
    return tuple(' '.join(words[start:]) for start in range(len(words)))


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    """Data sets spell one class as `dining table`, `diningtable` and `Dining_Table`."""
    joined = re.sub(r'[\s_-]', '', name.lower())
    return canonical(_CLASS_NAMES.get(joined, name)).replace(' ', '')


@cache
def _built_in(
    environment: Environment,
) -> tuple[_Listing, Mapping[str, Prior], Mapping[str, Prior]]:
    """Return an environment's entry, the priors that hold there (its vocabulary first), and all."""
    listing = _Listing.model_validate(_data('environments.yaml')[environment])
    known = _extended(_extended({}, _data('priors.yaml'), _DATA), listing.priors, _DATA)
    standing = {
        label: known.pop(label).model_copy(update={'standing': True})
        for label in listing.vocabulary
    }
    return (
        listing,
        standing | {label: known[label] for label in listing.others or known},
        known | standing,
    )


@cache
def _data(name: str) -> Mapping[str, object]:
    return read_yaml_mapping(_DATA / name)


def _extended(
    known: Mapping[str, Prior], entries: Mapping[str, object], path: Path
) -> dict[str, Prior]:
    priors = dict(known)
    for name, fields in entries.items():
        label = ' '.join(name.lower().split())
        if not isinstance(fields, dict):
            raise InputError(f"{path}: '{name}' needs fields, such as size: [1.0, 0.5, 0.8]")
        inherited = known[label].model_dump(exclude_unset=True) if label in known else {}
        if 'size' in fields:  # A toy car is no sedan.
            inherited.pop('kinds', None)
        try:
            priors[label] = Prior.model_validate(inherited | fields)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f'{path}: {name}.{problem["loc"][0]}: {problem["msg"]}') from None
    return priors
