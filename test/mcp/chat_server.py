"""A scripted stand-in for a model's OpenAI-compatible server."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


def calling(name, arguments):
    call = {'id': 'c', 'function': {'name': name, 'arguments': arguments}}
    return {'role': 'assistant', 'content': None, 'tool_calls': [call]}


def saying(text):
    return {'role': 'assistant', 'content': text}


@contextmanager
def chat_server(script):
    """Yield its URL and the requests so far. `script` turns those into the next message."""
    requests = []

    class Scripted(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers['content-length']))))
            self.send_response(200 if self.path == '/v1/chat/completions' else 404)
            self.end_headers()
            self.wfile.write(json.dumps({'choices': [{'message': script(requests)}]}).encode())

    with HTTPServer(('127.0.0.1', 0), Scripted) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f'http://127.0.0.1:{server.server_port}/v1', requests
        finally:
            server.shutdown()
