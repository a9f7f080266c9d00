"""Asks the images what the map cannot say: by the detector's phrase scores, and by the VLM."""

from dataclasses import dataclass

from ego3d_ros.core.arrays import Box
from ego3d_ros.core.cognitive_map import View
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import BusyError, ModelError, UnavailableError
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.scene import HIT_THRESHOLD, Hit, Scene, ViewRequest
from ego3d_ros.core.vlm import Picture, Prompt, Vlm
from ego3d_ros.query.sources.map.surroundings import Surroundings
from ego3d_ros.query.sources.rows import Body

_SECOND_OPINION_OF_RIVAL = 0.75
_CLEAR_LEAD = 2.0
_PROMINENCE = 3.0
_MOST_CROPS = 4


@dataclass(frozen=True)
class Glimpse:
    """What the detector makes of a noun that it does not usually look for."""

    found: tuple[Body, ...]
    possible: tuple[Body, ...]


def largest_view(body: Body) -> View | None:
    """Return the view that shows the most of an object."""
    return max(
        body.item.views, key=lambda view: (not view.predicted, _area(view.box)), default=None
    )


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


class Images:
    """Looks into the images of one map."""

    def __init__(
        self, around: Surroundings, scene: Scene, vlm: Vlm | None, deadline: Deadline
    ) -> None:
        self._around = around
        self._scene = scene
        self._vlm = vlm
        self._deadline = deadline
        self._hits: dict[str, tuple[Hit, ...] | None] = {}

    def hits(self, phrase: str) -> tuple[Hit, ...] | None:
        """Return the detector's hits, or `None` if the map has no images."""
        if phrase not in self._hits:
            try:
                located = self._scene.locate(self._around.world, phrase, self._deadline)
            except UnavailableError:
                self._hits[phrase] = None
            else:
                self._hits[phrase] = located.hits
                for notice in located.warnings:
                    self._around.warn(notice.code, notice.text)
        return self._hits[phrase]

    def search(self, noun: str) -> Glimpse | None:
        """Return the hits that no standing label explains better, or `None` with no images."""
        hits = self.hits(noun)
        if hits is None:
            return None
        found, possible = [], []
        for hit in hits:
            if hit.is_clear:
                found.append(self._around.body(hit.object))
            elif hit.score > max(HIT_THRESHOLD, hit.rival_score):
                possible.append(self._around.body(hit.object))
        return Glimpse(tuple(found), tuple(possible))

    def passing_for(self, noun: str, bodies: list[Body]) -> list[Body]:
        """Return those that the detector would as soon call `noun` as what the map calls them."""
        ids = {
            hit.object.id
            for hit in (self.hits(noun) if bodies else None) or ()
            if hit.score >= max(HIT_THRESHOLD, _SECOND_OPINION_OF_RIVAL * hit.rival_score)
        }
        return [body for body in bodies if body.item.id in ids]

    def pick(self, phrase: str, bodies: list[Body], *, pointed_at: bool) -> Body | None:
        """Return the one that a description clearly means, if there is one.

        Args:
            phrase: The description.
            bodies: Objects that fit it equally, as far as the map can tell.
            pointed_at: The asker is describing an image, and so likely what stands out in it.
        """
        hits = self.hits(phrase)
        if hits is None:
            return None
        # Against its rival, a phrase's score no longer favours whatever is easiest to detect.
        leads = {
            hit.object.id: hit.score / max(hit.rival_score, HIT_THRESHOLD)
            for hit in hits
            if hit.score >= HIT_THRESHOLD / 2
        }
        ratios = [max(leads.get(body.item.id, 0.0), 0.3) for body in bodies]
        areas = [_area(view.box) if (view := largest_view(body)) else 0.0 for body in bodies]
        how, picked = "by the detector's score", _leader(bodies, ratios, _CLEAR_LEAD)
        if picked is None:
            how, picked = 'by asking the VLM', self._ask(phrase, bodies)
        if picked is None and pointed_at:
            how, picked = 'as the most prominent', _leader(bodies, areas, _PROMINENCE)
        if picked is not None:
            text = f"{len(bodies)} objects could be the '{phrase}'; I picked one {how}."
            self._around.warn(NoticeCode.SEVERAL_MATCHES, text)
        return picked

    def _ask(self, phrase: str, bodies: list[Body]) -> Body | None:
        """Ask twice with the crops in another order, so that a liking for one place shows."""
        views = [view for body in bodies if (view := largest_view(body))]
        if self._vlm is None or len(bodies) > _MOST_CROPS or len(views) < len(bodies):
            return None
        picks = set()
        for turn in (0, 1):
            order = [(index + turn) % len(bodies) for index in range(len(bodies))]
            numbers = tuple(str(number) for number in range(1, len(order) + 1))
            requests = [
                ViewRequest(views[index].camera, number, views[index].box)
                for index, number in zip(order, numbers, strict=True)
            ]
            try:
                pictures = self._scene.views(self._around.world, requests, self._deadline)
                reply = self._vlm.generate(self._prompt(phrase, pictures, numbers), self._deadline)
            except (ModelError, UnavailableError, BusyError) as error:
                self._around.warn(NoticeCode.VLM_UNAVAILABLE, f'The VLM could not help: {error}')
                return None
            for notice in reply.warnings:
                self._around.warn(notice.code, notice.text)
            if reply.warnings or reply.text not in numbers:  # It must have seen every candidate.
                return None
            picks.add(order[numbers.index(reply.text)])
        return bodies[picks.pop()] if len(picks) == 1 else None

    def _prompt(
        self, phrase: str, pictures: tuple[Picture, ...], numbers: tuple[str, ...]
    ) -> Prompt:
        return Prompt(
            pictures=pictures,
            text=f'Which picture shows the {phrase}? Answer with its number, or 0 if none or '
            'several do.',
            choices=(*numbers, '0'),
            max_tokens=2,
            needs_judgement=True,
            agent=self._around.world.agent,
        )


def _leader(bodies: list[Body], scores: list[float], lead: float) -> Body | None:
    best, second = sorted(scores, reverse=True)[:2]
    return bodies[scores.index(best)] if best > 0 and best >= lead * second else None
