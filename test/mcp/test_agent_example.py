"""examples/agent.py with the real `ego3d mcp`, and a scripted stand-in for a model's server."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from test.mcp.chat_server import calling, chat_server, saying
from test.mcp.clients import NO_MODELS

EXAMPLE = Path(__file__).parents[2] / 'examples' / 'agent.py'
CALLS = [
    ('ask', '{"question": '),
    *[('find_nearby', '{"phrase": "object"}')] * 5,
    ('ask', '{"question": "How far is the truck?"}'),
]


@pytest.mark.slow
def test_it_carries_out_calls_within_a_small_context(street):
    def script(requests):
        if len(requests) <= len(CALLS):
            return calling(*CALLS[len(requests) - 1])
        return saying(requests[-1]['messages'][-1]['content'])

    with chat_server(script) as (url, requests):
        flags = '--url', url, '--context', '3072'
        command = [sys.executable, EXAMPLE, 'Truck?', *flags, '--map', street, *NO_MODELS]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert '25.0 m' in done.stdout, done.stderr
    names = [each['function']['name'] for each in requests[0]['tools']]
    assert 'ask' in names
    assert 'query' not in names
    assert [each['tool_choice'] for each in requests[-2:]] == ['auto', 'none']
    assert 'JSON object' in requests[1]['messages'][-1]['content']
    assert len(requests[-1]['messages']) < 2 + 2 * len(CALLS)
    assert max(len(json.dumps(each)) for each in requests) < 3072 * 2.5
