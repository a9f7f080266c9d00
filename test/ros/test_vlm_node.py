"""The `vlm` node with the real SmolVLM, through `RemoteVlm`."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from ego3d_ros import msg
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, ModelError, UnavailableError
from ego3d_ros.core.vlm import Prompt, WeakModelError
from ego3d_ros.perception.pictures import make_picture
from ego3d_ros.ros.clients.vlm import RemoteVlm
from test.ros.cameras import RED
from test.ros.soak.vlm_memory import resident_mb_by_round

ESSAY = Prompt(text='Write a very long story about a robot.', max_tokens=1000)


def status(ros):
    return ros.diagnostics().get('fleet/vlm: model')


def counter(ros, name):
    return next(value.value for value in status(ros).values if value.key == name)


@pytest.mark.model
def test_it_follows_a_schema_streams_cancels_and_is_missed_when_it_freezes(ros):
    node = ros.start('vlm', 'fleet', profile='cpu')
    vlm = RemoteVlm(ros.node, '/fleet')
    progress = ros.collect(msg.Generation, '/fleet/ego3d/internal/generation')
    ros.wait(lambda: status(ros) and status(ros).message == 'ready', 300)

    schema = {
        'type': 'object',
        'properties': {'colour': {'enum': ['blue', 'red', 'green']}},
        'required': ['colour'],
    }
    looking = Prompt(text='What colour is it?', pictures=(make_picture(RED, ''),), schema=schema)
    assert json.loads(vlm.generate(looking, Deadline(300)).text) == {'colour': 'red'}

    with pytest.raises(WeakModelError, match='vlm_model'):
        vlm.generate(Prompt(text='Why?', needs_judgement=True), Deadline(300))

    pieces = []
    reply = vlm.generate(Prompt(text='Name a fruit.', max_tokens=8), Deadline(300), pieces.append)
    assert ''.join(pieces) == reply.text != ''

    long = replace(ESSAY, context=('1234567890' * 500,), max_tokens=2)
    cut = vlm.generate(long, Deadline(300))
    assert (cut.is_cut, [each.code for each in cut.warnings]) == (True, ['vlm_prompt_cut'])

    deadline = Deadline(300)
    with pytest.raises(DeadlineError):
        vlm.generate(ESSAY, deadline, lambda _: deadline.cancel())
    ros.wait(lambda: counter(ros, 'failed') == '2', 30)

    with ThreadPoolExecutor(1) as pool:
        progress.clear()
        running = pool.submit(vlm.generate, ESSAY, Deadline(300))
        ros.wait(lambda: progress)
        os.kill(node.pid, signal.SIGSTOP)
        assert isinstance(running.exception(), UnavailableError)
    node.kill()


def test_it_loads_nothing_when_the_parameter_file_names_another_vlm(ros):
    node = ros.start('vlm', 'robot_a', vlm='/fleet')
    ros.wait(lambda: 'Loading no VLM' in node.log)
    assert not RemoteVlm(ros.node, '/robot_a').ready


def test_a_model_that_cannot_load_is_reported_and_the_node_stays(ros):
    node = ros.start('vlm', 'fleet', vlm_backend='llama_cpp', vlm_model='/absent', profile='cpu')
    vlm = RemoteVlm(ros.node, '/fleet')
    ros.wait(lambda: vlm.ready and status(ros) and status(ros).level == status(ros).ERROR)
    with pytest.raises(ModelError) as caught:
        vlm.generate(ESSAY, Deadline(60))
    assert str(caught.value) == status(ros).message
    assert status(ros).message in node.log


@pytest.mark.model
def test_a_model_that_hangs_ends_the_node_so_that_it_is_respawned(ros):
    node = ros.start('vlm', 'fleet', profile='cpu', vlm_hang_s=0.05)
    vlm = RemoteVlm(ros.node, '/fleet')
    ros.wait(lambda: vlm.ready and 'is ready' in node.log, 300)
    slow = Prompt(text='Describe them.', pictures=(make_picture(RED, ''),) * 6)
    with pytest.raises((ModelError, UnavailableError)):
        vlm.generate(slow, Deadline(300))
    assert node.wait() == 1


@pytest.mark.model
def test_the_memory_that_prompts_used_goes_back_to_the_system(ros):
    loaded_mb, after_mb = resident_mb_by_round(ros, 1)
    # Kept, the holes in the heap come to over 200 MB.
    assert after_mb - loaded_mb < 120
