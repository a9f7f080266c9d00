"""Pictures as messages."""

import io
from array import array

from PIL.Image import fromarray
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from ego3d_ros.core.arrays import Rgb

_JPEG_QUALITY = 85


def image_to_msg(header: Header, image: Rgb) -> Image:
    """Convert a picture. cv_bridge's own converter fails on some versions of NumPy 2."""
    height, width, channels = image.shape
    return Image(
        header=header,
        height=height,
        width=width,
        encoding='rgb8',
        step=width * channels,
        data=array('B', image.tobytes()),  # rosidl would check any other type byte by byte.
    )


def jpeg_to_msg(header: Header, image: Rgb) -> CompressedImage:
    """Compress a picture, with the format string that image_transport gives to a colour JPEG."""
    encoded = io.BytesIO()
    fromarray(image).save(encoded, 'JPEG', quality=_JPEG_QUALITY)
    return CompressedImage(
        header=header, format='bgr8; jpeg compressed bgr8', data=array('B', encoded.getvalue())
    )
