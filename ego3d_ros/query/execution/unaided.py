"""Runs a plan that is already made, with no VLM."""

from dataclasses import replace

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.scene import Scene
from ego3d_ros.query.context import Run
from ego3d_ros.query.engine import execute
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.ir import Plan
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.map.images import Looker
from ego3d_ros.query.sources.map.resolver import Resolver
from ego3d_ros.query.sources.map.surroundings import Surroundings


def run_unaided(plan: Plan, around: Surroundings, scene: Scene, deadline: Deadline) -> Answer:
    """Return the answer or the refusal, with the warnings that arose on the way."""
    resolver = Resolver(around, Looker(around, scene, None, deadline))
    try:
        answer = execute(Run(plan, around, resolver, (), Parser(around.world)), deadline)
    except Refusal as refusal:
        answer = refusal.answer
    return replace(answer, method='geometry', warnings=(*around.warnings, *answer.warnings))
