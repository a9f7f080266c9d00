"""Runs `ego3d` as a process."""

import subprocess
import sys


def ego3d(*arguments, flags=(), **options):
    command = [sys.executable, *flags, '-m', 'ego3d_ros.cli', *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)
