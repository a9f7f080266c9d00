"""Fetches the models that the ROS tests load, before those lose the network."""

import sys

import pytest

from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.settings.profiles import PROFILES
from ego3d_ros.models.hub import fetch
from test.smolvlm import smolvlm_gguf

if __name__ == '__main__':
    try:
        fetch(PROFILES['cpu'].detector_model)
        fetch(PROFILES['cpu'].open_detector_model)
        fetch(PROFILES['cpu'].vlm_model)
        if 'not llama' not in sys.argv[1]:
            smolvlm_gguf()
    except (ModelError, pytest.skip.Exception, pytest.fail.Exception) as error:
        print(error, file=sys.stderr)  # The tests that need it say so too; the others can run.
