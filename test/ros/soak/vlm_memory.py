"""The `vlm` node's memory under the soak's kinds of prompt, with no rests between them.

scripts/test-ros --run python3 -m test.ros.soak.vlm_memory [--rounds N]
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError
from ego3d_ros.core.vlm import Prompt
from ego3d_ros.perception.pictures import make_picture
from ego3d_ros.ros.clients.vlm import RemoteVlm
from test.ros.graph import Graph

_PATIENCE_S = 600.0


def resident_mb_by_round(ros, rounds):
    """Yield the idle node's memory once it has loaded, and after each round of prompts."""
    node = ros.start('vlm', profile='cpu', vlm_caption_share=1.0)
    vlm, random = RemoteVlm(ros.node, '/'), np.random.default_rng(0)
    ros.wait(lambda: vlm.ready and 'is ready' in node.log, _PATIENCE_S)

    def prompt(pictures, priority='question'):
        images = random.integers(0, 256, (pictures, 288, 384, 3), np.uint8)
        return Prompt(
            pictures=tuple(make_picture(image, 'front') for image in images),
            context=tuple(f'car, {at} m away' for at in range(random.integers(1, 30))),
            text='Describe the place.',
            max_tokens=8,
            priority=priority,
        )

    yield node.resident_mb()
    for _ in range(rounds):
        started_s = time.monotonic()
        vlm.generate(prompt(1), Deadline(_PATIENCE_S))
        taken_s = time.monotonic() - started_s
        for pictures in (1, 2):  # The time runs out at some layer or other.
            with suppress(DeadlineError):
                vlm.generate(prompt(pictures), Deadline(random.uniform(0.2, 0.9) * taken_s))
        with ThreadPoolExecutor(1) as pool:  # A question interrupts a caption.
            patience = Deadline(_PATIENCE_S)
            pool.submit(vlm.generate, prompt(2, 'background'), patience)
            time.sleep(taken_s / 2)
            vlm.generate(Prompt(text='Say hello.', max_tokens=2), Deadline(_PATIENCE_S))
            patience.cancel()
        vlm.generate(Prompt(text='Say goodbye.', max_tokens=2), Deadline(_PATIENCE_S))
        time.sleep(1)
        yield node.resident_mb()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--rounds', type=int, default=12)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        ros = Graph(Path(folder))
        try:
            for count, resident_mb in enumerate(resident_mb_by_round(ros, rounds)):
                print(f'round {count}: {resident_mb:.0f} MB', flush=True)
        finally:
            ros.close()


if __name__ == '__main__':
    main()
