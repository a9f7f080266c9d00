"""The arguments and results of the `Scene` protocol as messages."""

import json

import ego3d_ros.msg as msg
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import Keyframe
from ego3d_ros.core.scene import Hit, KeyframeRequest, ViewRequest
from ego3d_ros.memory.store import codec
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


def keyframe_request_to_msg(request: KeyframeRequest) -> msg.KeyframeRequest:
    """Convert a request for a keyframe."""
    return msg.KeyframeRequest(
        camera=request.camera, picture_px=request.picture_px, regions=request.regions
    )


def keyframe_request_from_msg(message: msg.KeyframeRequest) -> KeyframeRequest:
    """Return the request."""
    return KeyframeRequest(message.camera, message.picture_px, message.regions)


def keyframe_to_msg(keyframe: Keyframe) -> str:
    """Convert a keyframe."""
    return json.dumps(codec.to_json(keyframe))


def keyframe_from_msg(text: str) -> Keyframe:
    """Return the keyframe, or raise `InputError`."""
    try:
        record = codec.from_json(json.loads(text))
    except (ValueError, RecursionError):
        raise InputError('a keyframe is not JSON') from None
    if not isinstance(record, Keyframe):
        raise InputError(f'a {record.kind} came in place of a keyframe')
    return record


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
