"""Serves `ego3d/place`, at a robot or at the base."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from rclpy.node import Node

import ego3d_ros.srv as srv
from ego3d_ros.core.errors import Ego3dError, InputError, UnavailableError
from ego3d_ros.memory.place_editor import PlaceEditor, PlaceReport
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.places import place_to_msg
from ego3d_ros.ros.process import now_ns
from ego3d_ros.ros.services import Workers, serve

_TIMEOUT_S = 60.0


def running_clock_ns(node: Node) -> int:
    """Return the time to stamp a person's request with, or refuse while there is none."""
    if not (stamp_ns := now_ns(node)):
        raise UnavailableError('use_sim_time is set, and nothing has published /clock')
    return stamp_ns


def serve_places(node: Node, editing: Callable[[], AbstractContextManager[PlaceEditor]]) -> None:
    """Offer the service. `editing` lends an editor for each request."""

    def respond(request: srv.Place.Request, _: object) -> srv.Place.Response:
        with editing() as editor:
            report = _carry_out(request, editor)
        places = [place_to_msg(place) for place in report.places]
        return srv.Place.Response(status='ok', text=report.text, places=places)

    def refuse(error: Ego3dError) -> srv.Place.Response:
        return srv.Place.Response(status=error.status, text=error.sentence)

    serve(
        node,
        srv.Place,
        names.PLACE,
        respond,
        refuse,
        workers=Workers(1, 64),
        timeout_s=lambda _: _TIMEOUT_S,
    )


def _carry_out(request: srv.Place.Request, editor: PlaceEditor) -> PlaceReport:
    is_about_one = request.name or request.outline or request.radius_m
    command = request.command.strip().lower() or ('add' if is_about_one else 'list')
    if command == 'list':
        return editor.list_places(request.map_id)
    if command == 'remove':
        return editor.remove(request.name, request.map_id)
    if command == 'rename':
        return editor.rename(request.name, request.new_name, request.map_id)
    if request.new_name:
        raise InputError('new_name goes with the command rename')
    if command != 'add':
        raise InputError(f'command must be add, list, remove or rename, not {command[:40]!r}')
    if not request.outline:
        if editor.robot and (request.map_id or request.frame_id):
            raise InputError('map_id and frame_id go with an outline; a spot is where the robot is')
        return editor.name_spot(request.name, request.radius_m, only_new=request.only_new)
    if request.radius_m:
        raise InputError('give an outline or radius_m, not both')
    corners = [(point.x, point.y) for point in request.outline]
    return editor.name_outline(
        request.name, corners, request.frame_id, request.map_id, only_new=request.only_new
    )
