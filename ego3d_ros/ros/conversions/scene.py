"""The arguments and results of the `Scene` protocol as messages."""

import ego3d_ros.msg as msg
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.scene import Hit, ViewRequest
from ego3d_ros.ros.conversions.basic import time_to_msg
from ego3d_ros.ros.conversions.maps import object_from_msg, object_to_msg


def key_to_msg(pinned: CognitiveMap) -> msg.MapKey:
    """Name a map."""
    return msg.MapKey(epoch=pinned.epoch, stamp=time_to_msg(pinned.stamp_ns))


def hit_to_msg(hit: Hit) -> msg.Hit:
    """Convert a hit."""
    return msg.Hit(
        object=object_to_msg(hit.object),
        score=float(hit.score),
        rival=hit.rival,
        rival_score=float(hit.rival_score),
    )


def hit_from_msg(message: msg.Hit) -> Hit:
    """Return the hit."""
    return Hit(
        object=object_from_msg(message.object),
        score=message.score,
        rival=message.rival,
        rival_score=message.rival_score,
    )


def view_request_to_msg(request: ViewRequest) -> msg.ViewRequest:
    """Convert a request for a picture."""
    crop = list(map(float, request.crop or ()))
    return msg.ViewRequest(camera=request.camera, label=request.label, crop=crop)


def view_request_from_msg(message: msg.ViewRequest) -> ViewRequest:
    """Return the request, or raise `InputError` if its crop is not a box."""
    if not message.crop:
        return ViewRequest(message.camera, message.label)
    if len(message.crop) != 4:
        raise InputError('a crop needs its left, top, right and bottom')
    left, top, right, bottom = message.crop
    return ViewRequest(message.camera, message.label, (left, top, right, bottom))
