"""Let a local model answer with the tools of `ego3d mcp`, through any OpenAI-compatible server.

python examples/agent.py 'What has changed?' --url http://127.0.0.1:8080/v1 --memory fleet.db

Flags that it does not know go to `ego3d mcp`. It needs the `mcp` extra.
"""

import argparse
import json
import os
import sys
from typing import Any

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.types import TextContent

MOST_TURNS = 8
REPLY_TOKENS = 300
CHARS_PER_TOKEN = 2.5  # Few, since numbers and JSON take more tokens than prose.
# Allowed several calls at once, a small model goes on to call every tool that there is.
LIMITS = {'max_tokens': REPLY_TOKENS, 'parallel_tool_calls': False}

Message = dict[str, Any]


async def tools_of(robot: Client, most_chars: int) -> list[Message]:
    """Return the tools, without any that is too large: a small context does without `query`."""
    functions = [
        {'name': tool.name, 'description': tool.description, 'parameters': tool.input_schema}
        for tool in (await robot.list_tools()).tools
    ]
    return [{'type': 'function', 'function': f} for f in functions if size(f) <= most_chars]


async def carry_out(robot: Client, call: Message, most_chars: int) -> Message:
    """Return the text of a tool's reply. A model that can see could be given the pictures too."""
    name, given = call['function']['name'], call['function']['arguments']
    try:
        arguments = dict(json.loads(given or '{}'))
    except (TypeError, ValueError):
        text = 'Give the arguments as one JSON object.'
    else:
        first = (await robot.call_tool(name, arguments)).content[0]
        text = first.text if isinstance(first, TextContent) else ''
    if len(text) > most_chars:
        text = text[:most_chars] + '\n(The rest does not fit. Ask more narrowly.)'
    # `repr` keeps a terminal from obeying what a model or a note has written.
    print(f'{name!r} {given!r} -> {text!r}', file=sys.stderr)
    return {'role': 'tool', 'tool_call_id': call.get('id', ''), 'content': text}


async def answer(options: argparse.Namespace, robot: Client, llm: httpx2.AsyncClient) -> str:
    """Go back and forth until the model calls no tool. The oldest turns make way for new ones."""
    room = int((options.context - REPLY_TOKENS) * CHARS_PER_TOKEN)
    tools = await tools_of(robot, room // 3)
    opening = [
        {'role': 'system', 'content': robot.instructions},
        {'role': 'user', 'content': options.question},
    ]
    room -= size([opening, tools])
    if room < 1000:
        return 'The context is too small for the tools.'
    turns: list[list[Message]] = []
    for turns_left in reversed(range(MOST_TURNS)):
        while turns[1:] and size(turns) > room:
            del turns[0]
        messages = [*opening, *(message for turn in turns for message in turn)]
        request = {'model': options.model, 'messages': messages, 'tools': tools}
        request['tool_choice'] = 'auto' if turns_left else 'none'
        try:
            reply = await llm.post('chat/completions', json=request | LIMITS)
        except httpx2.HTTPError as error:
            return f'No reply from {options.url}: {error}'
        if reply.is_error:
            return f'The server refused: {reply.text}'
        said = reply.json()['choices'][0]['message']
        if not (calls := said.get('tool_calls')):
            return 'Unmeasured, since no tool was used: ' * (not turns) + (said['content'] or '')
        share = room * 2 // 3 // len(calls)
        turns.append([said, *[await carry_out(robot, call, share) for call in calls]])
    return f'No answer after {MOST_TURNS} turns.'


def size(value: object) -> int:
    """Return a length as JSON."""
    return len(json.dumps(value))


async def main() -> None:
    """Start `ego3d mcp`, and print the answer."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument('question')
    parser.add_argument('--url', default='http://127.0.0.1:8080/v1')
    parser.add_argument('--model', default='default', help='Ollama and vLLM need its name.')
    parser.add_argument('--context', type=int, default=4096, help="The server's, in tokens.")
    options, flags = parser.parse_known_args()
    # Unless it is given the environment, the SDK leaves out that of ROS.
    server = StdioServerParameters(
        command=sys.executable, args=['-m', 'ego3d_ros.cli', 'mcp', *flags], env=dict(os.environ)
    )
    llm = httpx2.AsyncClient(base_url=options.url, timeout=600, trust_env=False)
    async with Client(server) as robot, llm:
        print(repr(await answer(options, robot, llm)))


if __name__ == '__main__':
    anyio.run(main)
