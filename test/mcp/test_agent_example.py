"""examples/agent.py with the real `ego3d mcp`, and a scripted stand-in for a model's server."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from test.mcp.clients import NO_MODELS

EXAMPLE = Path(__file__).parents[2] / 'examples' / 'agent.py'
CALLS = [
    ('ask', '{"question": '),
    *[('locate', '{"phrase": "object"}')] * 5,
    ('ask', '{"question": "How far is the truck?"}'),
]


@pytest.mark.slow
def test_it_carries_out_calls_within_a_small_context(street):
    requests = []

    class Scripted(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers['content-length']))))
            said = {'role': 'assistant', 'content': requests[-1]['messages'][-1]['content']}
            for name, arguments in CALLS[len(requests) - 1 :][:1]:
                call = {'id': 'c', 'function': {'name': name, 'arguments': arguments}}
                said |= {'content': None, 'tool_calls': [call]}
            self.send_response(200 if self.path == '/v1/chat/completions' else 404)
            self.end_headers()
            self.wfile.write(json.dumps({'choices': [{'message': said}]}).encode())

    with HTTPServer(('127.0.0.1', 0), Scripted) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        flags = '--url', f'http://127.0.0.1:{model.server_port}/v1', '--context', '3072'
        command = [sys.executable, EXAMPLE, 'Truck?', *flags, '--map', street, *NO_MODELS]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        model.shutdown()
    assert '25.0 m' in done.stdout, done.stderr
    names = [each['function']['name'] for each in requests[0]['tools']]
    assert 'ask' in names
    assert 'query' not in names
    assert [each['tool_choice'] for each in requests[-2:]] == ['auto', 'none']
    assert 'JSON object' in requests[1]['messages'][-1]['content']
    assert len(requests[-1]['messages']) < 2 + 2 * len(CALLS)
    assert max(len(json.dumps(each)) for each in requests) < 3072 * 2.5
