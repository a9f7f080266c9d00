import queue
import threading
import time
import weakref

import numpy as np
import pytest

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import BusyError, DeadlineError, ModelError, UnavailableError
from ego3d_ros.core.vlm import Prompt, Reply
from ego3d_ros.models.vlm.scheduler import Scheduler
from test.models.vlm.pictures import plain

WAIT_S = 30


class GatedVlm:
    """A stand-in that replies only when let through, so that a test can arrange the queue."""

    def __init__(self):
        self.gate = threading.Event()
        self.started = queue.Queue()

    def generate(self, prompt, deadline, on_text):
        on_text('...')
        self.started.put(prompt.text)
        while not self.gate.wait(0.005):
            if prompt.text != 'stuck':
                deadline.check()
        if prompt.text == 'crash':
            raise MemoryError
        return Reply(prompt.text.upper())

    def order(self):
        return list(self.started.queue)


@pytest.fixture
def vlm():
    return GatedVlm()


@pytest.fixture
def schedule(vlm):
    made = []

    def make(**options):
        made.append(Scheduler(vlm, **options))
        return made[-1]

    yield make
    vlm.gate.set()
    for scheduler in made:
        scheduler.close()


def submit(scheduler, text, deadline=None, on_text=None, **fields):
    return scheduler.submit(Prompt(text=text, **fields), deadline or Deadline(), on_text)


def start(vlm, scheduler, text, *arguments, **fields):
    future = submit(scheduler, text, *arguments, **fields)
    assert vlm.started.get(timeout=WAIT_S) == text
    return future


def test_questions_go_first_and_agents_take_turns(vlm, schedule):
    scheduler = schedule()
    futures = [start(vlm, scheduler, 'a1', agent='a')]
    futures.append(submit(scheduler, 'caption', priority='background', agent='c'))
    futures += [submit(scheduler, text, agent=text[0]) for text in ('a2', 'a3', 'b1', 'b2')]
    assert scheduler.status().waiting == 5
    vlm.gate.set()
    assert [each.result(WAIT_S).text for each in futures] == [
        'A1',
        'CAPTION',
        'A2',
        'A3',
        'B1',
        'B2',
    ]
    assert vlm.order() == ['b1', 'a2', 'b2', 'a3', 'caption']


def test_a_question_interrupts_a_caption_which_starts_again(vlm, schedule):
    scheduler, pieces = schedule(), []
    caption = start(vlm, scheduler, 'caption', None, pieces.append, priority='background')
    question = start(vlm, scheduler, 'question')
    assert not caption.done()
    vlm.gate.set()
    assert (question.result(WAIT_S).text, caption.result(WAIT_S).text) == ('QUESTION', 'CAPTION')
    assert pieces == ['CAPTION']


def test_a_full_queue_drops_captions_then_the_greediest_agent(vlm, schedule):
    scheduler = schedule(queue_size=3)
    start(vlm, scheduler, 'running')
    caption = submit(scheduler, 'caption', priority='background')
    a1, a2, a3, a4 = (submit(scheduler, f'a{n}', agent='a') for n in range(1, 5))
    b1 = submit(scheduler, 'b1', agent='b')
    for refused in (caption, a4, a3):
        assert isinstance(refused.exception(0), BusyError)
    assert scheduler.status().refused == 3
    vlm.gate.set()
    assert [each.result(WAIT_S).text for each in (a1, a2, b1)] == ['A1', 'A2', 'B1']


def test_callers_are_released_while_the_model_is_stuck(vlm, schedule):
    scheduler, deadline = schedule(), Deadline()
    stuck = start(vlm, scheduler, 'stuck', deadline)
    with pytest.raises(DeadlineError):
        scheduler.generate(Prompt(text='waiting'), Deadline(0.01))
    deadline.cancel()
    assert isinstance(stuck.exception(WAIT_S), DeadlineError)
    assert scheduler.status().waiting == 0
    assert scheduler.status().running_s > 0


def test_cancelling_a_future_frees_the_model(vlm, schedule):
    scheduler = schedule()
    assert start(vlm, scheduler, 'first').cancel()
    start(vlm, scheduler, 'second')


def test_a_hang_is_reported(vlm, schedule):
    reasons = queue.Queue()
    stuck = submit(schedule(hang_s=0.05, on_broken=reasons.put), 'stuck')
    assert 'silent' in reasons.get(timeout=WAIT_S)
    with pytest.raises(ModelError, match='silent'):
        stuck.result(0)


def test_the_worker_survives_a_crash(vlm, schedule):
    scheduler, pieces = schedule(), []
    vlm.gate.set()
    with pytest.raises(ModelError, match='MemoryError'):
        scheduler.generate(Prompt(text='crash'), Deadline())
    assert scheduler.generate(Prompt(text='next'), Deadline(), pieces.append).text == 'NEXT'
    assert pieces == ['...']
    assert scheduler.status().failed == 1


def test_only_breakdowns_in_a_row_call_for_a_restart(vlm, schedule):
    reasons = queue.Queue()
    scheduler = schedule(on_broken=reasons.put)
    vlm.gate.set()
    for text in ('crash', 'crash', 'fine', 'crash', 'crash', 'fine'):
        submit(scheduler, text).exception(WAIT_S)
    assert reasons.empty()
    for _ in range(3):
        submit(scheduler, 'crash')
    assert 'MemoryError' in reasons.get(timeout=WAIT_S)


def test_a_caption_leaves_the_pictures_of_a_question_for_its_follow_up(vlm, schedule):
    scheduler = schedule(follow_up_s=3600)
    vlm.gate.set()
    start(vlm, scheduler, 'question', pictures=(plain(0),)).result(WAIT_S)
    caption = submit(scheduler, 'caption', Deadline(0.3), priority='background')
    assert isinstance(caption.exception(WAIT_S), DeadlineError)
    start(vlm, scheduler, 'follow-up')


def test_occasional_questions_do_not_starve_a_caption(vlm, schedule):
    scheduler, patience = schedule(follow_up_s=0.5), Deadline(WAIT_S)
    vlm.gate.set()
    question = Prompt(text='question', pictures=(plain(0),))
    scheduler.generate(question, patience)
    caption = submit(scheduler, 'caption', priority='background')
    while not caption.done():
        scheduler.generate(question, patience)
        time.sleep(0.1)
    assert caption.result().text == 'CAPTION'


def test_closing_fails_everything_unfinished(vlm, schedule):
    scheduler = schedule()
    futures = [start(vlm, scheduler, 'running'), submit(scheduler, 'waiting')]
    scheduler.close()
    futures.append(submit(scheduler, 'late'))
    assert all(isinstance(each.exception(0), UnavailableError) for each in futures)


class SteppingVlm:
    """A stand-in that works in steps, and checks its deadline between them as real models do."""

    STEP_S = 0.02

    def __init__(self):
        self.stepped = threading.Event()

    def generate(self, prompt, deadline, on_text):
        for _ in range(prompt.max_tokens):
            time.sleep(self.STEP_S)
            self.stepped.set()
            deadline.check()
        return Reply(prompt.text)


@pytest.mark.slow
def test_a_caption_rests_for_all_but_its_share_and_that_is_no_hang():
    scheduler = Scheduler(SteppingVlm(), background_share=0.05, hang_s=1.0)
    started_s = time.monotonic()
    caption = Prompt(text='caption', priority='background', max_tokens=4)
    assert scheduler.generate(caption, Deadline(WAIT_S)).text == 'caption'
    assert time.monotonic() - started_s >= 4 * SteppingVlm.STEP_S / 0.05
    scheduler.close()


@pytest.mark.slow
def test_a_question_wakes_a_resting_caption_and_never_rests_itself():
    vlm = SteppingVlm()
    scheduler = Scheduler(vlm, background_share=1e-6)
    caption = scheduler.submit(Prompt(text='caption', priority='background'), Deadline())
    assert vlm.stepped.wait(WAIT_S)
    assert (
        scheduler.generate(Prompt(text='question', max_tokens=3), Deadline(WAIT_S)).text
        == 'question'
    )
    assert not caption.done()
    scheduler.close()


@pytest.mark.parametrize('fault', [DeadlineError, ModelError])
def test_a_prompt_that_fails_keeps_none_of_the_models_tensors(fault):
    held = []

    class FailingVlm:
        """Stands in for a model that is stopped with its activations in its frames."""

        def generate(self, prompt, deadline, on_text):
            activations = np.zeros(8)
            held.append(weakref.ref(activations))
            try:
                raise RuntimeError
            except RuntimeError as error:
                raise fault('stopped') from error

    scheduler = Scheduler(FailingVlm())
    job = scheduler.submit(Prompt(text='?'), Deadline())
    assert isinstance(job.exception(WAIT_S), fault)
    scheduler.close()
    assert held[0]() is None
