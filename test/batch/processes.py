"""Finds the workers that a process of a test has started."""

import os
from contextlib import suppress
from pathlib import Path


def descendants(pid):
    found = []
    with suppress(OSError):
        for listing in Path(f'/proc/{pid}/task').glob('*/children'):
            for child in map(int, listing.read_text().split()):
                found += [child, *descendants(child)]
    return found


def reader_of(bag, *ancestors):
    """Return the descendant that has a file of a bag open, if any has."""
    for pid in (pid for ancestor in ancestors for pid in descendants(ancestor)):
        with suppress(OSError):
            if any(each.readlink().parent == bag for each in Path(f'/proc/{pid}/fd').iterdir()):
                return pid
    return None


def is_running(pid):
    with suppress(OSError):
        os.kill(pid, 0)
        return Path(f'/proc/{pid}/stat').read_text().rpartition(')')[2].split()[0] != 'Z'
    return False
