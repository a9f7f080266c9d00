"""`ego3d eval tools`, with a scripted stand-in for a model's server."""

import json

import pytest

from ego3d_benchmarks.accuracy.tool_choice import read_questions
from ego3d_ros.mcp.server import tools_offered
from test.cli.command import ego3d
from test.mcp.chat_server import calling, chat_server, saying

NAMES = {each.declaration().name for each in tools_offered(allow_write=False)}


def test_the_sets_share_no_question_and_name_real_tools():
    tuning, held_out = read_questions('tuning'), read_questions('held_out')
    assert not {each.question for each in tuning} & {each.question for each in held_out}
    for questions in (tuning, held_out):
        assert {name for each in questions for name in each.tools} == NAMES - {'query'}


def test_it_tells_a_wrong_tool_from_wrong_arguments_and_from_no_call():
    questions = read_questions('held_out')
    asks = [each.question for each in questions if each.tools == ('ask',)]
    changes = next(each.question for each in questions if 'get_changes' in each.tools)
    replies = {
        asks[0]: calling('ask', json.dumps({'question': asks[0]})),
        asks[1]: calling('ask', '{"question": '),
        asks[2]: calling('ask', '{}'),
        asks[3]: calling('drive', '{}'),
        asks[4]: saying('Let me think', finish_reason='length'),
        changes: calling('get_changes', '{"since": "Friday"}'),
    }

    def script(requests):
        return replies.get(requests[-1]['messages'][-1]['content'], saying('Five metres.'))

    with chat_server(script) as (url, requests):
        done = ego3d('eval', 'tools', '--without', 'query', '--json', '-p', f'vlm_url:={url}')
    figures = json.loads(done.stdout)
    assert (figures['right'], figures['right_with_valid_arguments']) == (4, 1)
    assert figures['cut_short'] == 1
    assert figures['no_tool'] == len(questions) - len(replies)
    assert figures['missed'][asks[3]] == 'drive, not ask'
    assert {each['function']['name'] for each in requests[0]['tools']} == NAMES - {'query'}


@pytest.mark.parametrize(
    ('flags', 'reply', 'advice'),
    [
        (['-p', 'vlm_url:='], {}, "give the model's server"),
        (['--without', 'drive'], {}, 'one of: ask'),
        ([], {}, 'no chat completion'),
        ([], {'error': 'the request exceeds the available context size'}, '--without query'),
    ],
)
def test_what_goes_wrong_gets_advice(flags, reply, advice):
    with chat_server(lambda _: reply) as (url, _):
        done = ego3d('eval', 'tools', '-p', f'vlm_url:={url}', *flags)
    assert done.returncode
    assert advice in done.stderr
    assert 'Traceback' not in done.stderr
