"""`ego3d mcp --http`: who gets in, and that clients' follow-ups stay apart."""

import os
import subprocess

import httpx2
import pytest
from mcp.client.streamable_http import streamable_http_client

from ego3d_ros.core.map_json import map_to_line
from test.mcp.clients import COMMAND, NO_MODELS, connected
from test.query.maps import STREET

pytestmark = pytest.mark.slow

TOKEN = 'a-token-for-these-tests'
BEARER = {'authorization': f'Bearer {TOKEN}'}


@pytest.fixture(scope='module')
def url(tmp_path_factory):
    (file := tmp_path_factory.mktemp('http') / 'map.jsonl').write_text(map_to_line(STREET))
    command = [*COMMAND, '--http', '--map', file, *NO_MODELS]
    environment = os.environ | {'EGO3D_TOKEN': TOKEN}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address = server.stderr.readline().split()[-1]
            assert address.startswith('http://127.0.0.1:')
            assert server.stderr.readline() == f'Authorization: Bearer {TOKEN}\n'
            yield address
        finally:
            server.terminate()
        assert (server.wait(60), server.stderr.read()) == (0, '')


def client(url, mode):
    http = httpx2.AsyncClient(headers=BEARER, timeout=60, trust_env=False)
    return connected(streamable_http_client(url, http_client=http), mode=mode)


@pytest.mark.parametrize(
    ('headers', 'status'),
    [
        ({}, 401),
        ({'authorization': 'Bearer another-token-altogether'}, 401),
        (BEARER | {'origin': 'http://example.invalid'}, 403),
        (BEARER | {'host': 'example.invalid'}, 403),
    ],
)
def test_others_are_refused(url, headers, status):
    listing = {'jsonrpc': '2.0', 'id': 1, 'method': 'tools/list'}
    assert httpx2.post(url, json=listing, headers=headers, trust_env=False).status_code == status


def test_each_session_has_its_own_follow_ups(url):
    with client(url, 'legacy') as one, client(url, 'legacy') as other:
        one.fields('ask', question='Where is the truck?')
        assert other.fields('ask', question='How far is it?')['value'] is None
        other.fields('ask', question='Where is the bus?')
        assert one.fields('ask', question='How far is it?')['value'] == 25
        assert other.fields('ask', question='How far is it?')['value'] == 30


def test_a_client_without_a_session_is_given_a_handle(url):
    with client(url, 'auto') as one, client(url, 'auto') as other:
        assert 'conversation' in one.tools()['ask'].input_schema['properties']
        handle = one.fields('ask', question='Where is the truck?')['conversation']
        assert other.fields('ask', question='How far is it?')['value'] is None
        other.fields('ask', question='Where is the bus?')
        assert one.fields('ask', question='How far is it?', conversation=handle)['value'] == 25
        assert 'Leave out' in other.error('ask', question='How far is it?', conversation='1')
