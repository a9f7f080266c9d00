"""The SDK's own client, for tests that are not async."""

import base64
import json
import os
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from ego3d_ros.mcp import reply

COMMAND = [sys.executable, '-m', 'ego3d_ros.cli', 'mcp']
NO_MODELS = ['--no-vlm', '-p', 'embedding_model:=none']


class Agent:
    """Holds every reply to the stated bounds."""

    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def tools(self):
        return {each.name: each for each in self._portal.call(self.client.list_tools).tools}

    def call(self, tool, /, **arguments):
        result = self._portal.call(self.client.call_tool, tool, arguments)
        fields = json.dumps(result.structured_content, ensure_ascii=False)
        assert len(fields.encode()) <= reply.MOST_JSON_BYTES
        assert len(text_of(result).encode()) <= reply.MOST_TEXT_BYTES
        assert len(pictures_of(result)) <= reply.MOST_PICTURES
        assert all(len(each) <= reply.MOST_PICTURE_BYTES for each in pictures_of(result))
        return result

    def fields(self, tool, /, **arguments):
        result = self.call(tool, **arguments)
        assert not result.is_error, text_of(result)
        return result.structured_content

    def error(self, tool, /, **arguments):
        result = self.call(tool, **arguments)
        assert result.is_error, text_of(result)
        return text_of(result)

    def every(self, tool, name, /, **arguments):
        """Follow the pages to the end."""
        items, offset = [], 0
        while offset is not None:
            page = self.fields(tool, offset=offset, **arguments)
            items, offset = items + page[name], page['next_offset']
        assert len(items) == page['total']
        return items


@contextmanager
def connected(server, **options):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, **options)) as client,
    ):
        yield Agent(portal, client)


def over_stdio(*flags, env=(), **options):
    arguments = [*COMMAND[1:], *map(str, flags)]
    server = StdioServerParameters(command=COMMAND[0], args=arguments, env=os.environ | dict(env))
    return connected(server, **options)


def text_of(result):
    return '\n'.join(each.text for each in result.content if each.type == 'text')


def pictures_of(result):
    return [base64.b64decode(each.data) for each in result.content if each.type == 'image']
