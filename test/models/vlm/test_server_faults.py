"""A stand-in server on loopback, for the faults that a real one will not show on demand."""

import json
import threading
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import (
    BusyError,
    DeadlineError,
    InputError,
    ModelError,
    UnavailableError,
)
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.core.vlm import Prompt, Reply, WeakModelError
from ego3d_ros.models.vlm.loader import load_vlm

ASK = Prompt(text='What is there?')
DONE = b'data: [DONE]\n\n'


def event(text, field='content', ending=None):
    choice = {'delta': {field: text}, 'finish_reason': ending}
    return b'data: %s\r\n\r\n' % json.dumps({'choices': [choice]}).encode()


class ScriptedHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if self.server.models is None else 200)
        self.end_headers()
        self.wfile.write(json.dumps({'data': self.server.models}).encode())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers['Content-Length'])))
        self.server.requests.append((self.path, self.headers['Authorization'], request))
        self.server.asked.set()
        if self.server.body is None:
            self.rfile.read(1)  # Returns when the client hangs up.
            self.server.hung_up.set()
            return
        self.send_response(self.server.status)
        self.send_header('Location', '/elsewhere')
        self.end_headers()
        body = self.server.body
        self.wfile.write(body(request) if callable(body) else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(('127.0.0.1', 0), ScriptedHandler) as server:
        server.status, server.body, server.requests, server.models = 200, None, [], None
        server.asked, server.hung_up = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def connect(server, **values):
    return load_vlm(VlmSettings(vlm_url=f'http://127.0.0.1:{server.server_port}/v1/', **values))


def test_the_key_and_the_model_are_sent(server, monkeypatch):
    monkeypatch.setenv('TEST_VLM_KEY', 'sesame')
    server.body = b': ping\n\n' + event(' A') + event(' van. ') + b'data: {"choices": []}\n' + DONE
    vlm = connect(server, vlm_model='big', vlm_api_key_variable='TEST_VLM_KEY')
    assert vlm.generate(ASK, Deadline()) == Reply('A van.')
    [(path, authorisation, request)] = server.requests
    assert (path, authorisation) == ('/v1/chat/completions', 'Bearer sesame')
    assert request['model'] == 'big'


@pytest.mark.parametrize(
    ('name', 'models', 'is_weak'),
    [
        ('', [{'id': 'model.gguf', 'meta': {'n_params': 134_515_008}}], True),
        ('', [{'id': 'tiny-256M', 'meta': {'n_params': 8e9}}], False),
        ('', [{'id': 'org/Some-0.5B-Instruct'}], True),
        (
            'b',
            [{'id': 'a', 'meta': {'n_params': 8e9}}, {'id': 'b', 'meta': {'n_params': 5e8}}],
            True,
        ),
        ('some3-vl:2b-q4_K_M', [], False),
        ('some:500m', None, True),
        ('hosted', None, False),
        ('hosted', ['rubbish'], False),
    ],
)
def test_a_served_model_is_weak_by_its_listed_size_or_else_its_stated_one(
    server, name, models, is_weak
):
    server.models, server.body = models, event('Yes.') + DONE
    with pytest.raises(WeakModelError) if is_weak else nullcontext():
        connect(server, vlm_model=name).generate(Prompt(text='?', needs_judgement=True), Deadline())
    assert bool(server.requests) != is_weak


def test_a_missing_key_is_named(server, monkeypatch):
    monkeypatch.delenv('TEST_VLM_KEY', raising=False)
    with pytest.raises(ModelError, match='TEST_VLM_KEY'):
        connect(server, vlm_api_key_variable='TEST_VLM_KEY')


@pytest.mark.parametrize(
    ('status', 'body', 'error', 'words'),
    [
        (401, b'{"error": {"message": "bad key"}}', ModelError, '401: bad key'),
        (307, b'', ModelError, 'answered 307'),
        (429, b'slow down', BusyError, 'slow down'),
        (503, b'Loading model', UnavailableError, 'Loading model'),
        (200, b'data: {"error": {"message": "out of memory"}}\n', ModelError, 'out of memory'),
        (200, b'data: [1, 2]\n', ModelError, 'not a completion'),
        (200, b'<html></html>', UnavailableError, 'stream ended'),
        (200, event('Half a'), UnavailableError, 'stream ended'),
        (200, event(' ') + DONE, ModelError, 'empty reply'),
        (200, event('la ' * 9999) + DONE, ModelError, 'ignores max_tokens'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_a_fault_is_named_and_not_retried(server, status, body, error, words):
    server.status, server.body = status, body
    with pytest.raises(error, match=words):
        connect(server).generate(ASK, Deadline())
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ('constraint', 'reply', 'words'),
    [
        ({'choices': ('A', 'B')}, '{"answer": "C"}', 'none of the choices'),
        ({'choices': ('A', 'B')}, 'I think A', 'none of the choices'),
        ({'schema': {'type': 'object'}}, 'Sure!', 'whole JSON'),
        ({'schema': {'type': 'object', 'required': ['kind']}}, '{}', "'kind' is a required"),
    ],
)
def test_a_server_that_ignores_constraints_is_caught(server, constraint, reply, words):
    server.body = event(reply) + DONE
    with pytest.raises(ModelError, match=words):
        connect(server).generate(Prompt(text='?', **constraint), Deadline())


@pytest.mark.parametrize(
    'fields',
    [
        {'max_tokens': 0},
        {'choices': ('',)},
        {'schema': {'type': 'lorry'}},
        {'schema': {}, 'choices': ('A',)},
    ],
)
def test_a_senseless_prompt_is_refused_before_it_is_sent(server, fields):
    with pytest.raises(InputError):
        connect(server).generate(Prompt(text='?', **fields), Deadline())
    assert not server.requests


def test_cancelling_hangs_up_on_a_silent_server(server):
    deadline = Deadline()
    threading.Thread(target=lambda: (server.asked.wait(30), deadline.cancel())).start()
    with pytest.raises(DeadlineError, match='cancelled'):
        connect(server).generate(ASK, deadline)
    assert server.hung_up.wait(30)


def test_a_silent_server_is_given_up_without_a_deadline(server):
    with pytest.raises(UnavailableError, match='timed out'):
        connect(server, vlm_hang_s=0.1).generate(ASK, Deadline())


def test_a_server_that_has_gone_is_unavailable(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(UnavailableError, match=f':{server.server_port}'):
        connect(server).generate(ASK, Deadline())


def test_a_reply_that_ends_at_its_limit_says_so(server):
    server.body = event('A van. It is 3.') + event('', ending='length') + DONE
    reply = connect(server).generate(ASK, Deadline())
    assert (reply.is_cut, reply.finished) == (True, 'A van.')


@pytest.mark.parametrize(
    'thought',
    [
        event('Hm.', 'reasoning_content'),
        event('H', 'reasoning') + event('m.', 'reasoning'),
        event('\n<th') + event('ink>Hm.</thi') + event('nk>\n'),
    ],
    ids=['llama-server', 'vLLM', 'in the text'],
)
@pytest.mark.parametrize(('choices', 'said'), [((), 'A'), (('A', 'B'), '{"answer": "A"}')])
def test_a_model_that_must_think_is_given_the_tokens_for_it(server, thought, choices, said):
    def body(request):
        return thought + (event(said) if request['max_tokens'] > 500 else b'') + DONE

    server.body, pieces = body, []
    reply = connect(server).generate(Prompt(text='?', choices=choices), Deadline(), pieces.append)
    assert reply == Reply(''.join(pieces)) == Reply('A')
    switches = [request.get('chat_template_kwargs') for *_, request in server.requests]
    assert switches == [None, {'enable_thinking': False}]


def test_a_model_that_never_stops_thinking_has_given_no_answer(server):
    server.body = event('It is 3 m.', 'reasoning') + event('', ending='length') + DONE
    assert connect(server).generate(ASK, Deadline()) == Reply('', is_cut=True)
    with pytest.raises(ModelError, match='still thinking'):
        connect(server).generate(Prompt(text='?', choices=('A', 'B')), Deadline())


def test_a_published_prompt_gets_its_own_tokens_and_no_penalty(server):
    server.body = event('<think>3 and 4.') + event('<answer>5</answer>') + DONE
    prompt = Prompt(text='?', max_tokens=1024, as_published=True)
    assert connect(server).generate(prompt, Deadline()) == Reply('<answer>5</answer>')
    [(*_, request)] = server.requests
    assert (request['max_tokens'], 'frequency_penalty' in request) == (1024, False)
