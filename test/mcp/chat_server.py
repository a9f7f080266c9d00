"""A scripted stand-in for a model's OpenAI-compatible server."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


def calling(name, arguments):
    call = {'id': 'c', 'function': {'name': name, 'arguments': arguments}}
    return {'choices': [{'message': {'role': 'assistant', 'content': None, 'tool_calls': [call]}}]}


def saying(text, finish_reason='stop'):
    message = {'role': 'assistant', 'content': text}
    return {'choices': [{'message': message, 'finish_reason': finish_reason}]}


@contextmanager
def chat_server(script):
    """Yield its URL and the requests so far. `script` turns those into the next reply."""
    requests = []

    class Scripted(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers['content-length']))))
            reply = script(requests) if self.path == '/v1/chat/completions' else {'error': 'path'}
            self.send_response(400 if 'error' in reply else 200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(('127.0.0.1', 0), Scripted) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f'http://127.0.0.1:{server.server_port}/v1', requests
        finally:
            server.shutdown()
