"""Who is let in, and what the command refuses."""

import http.client
import re
import socket
import sys
from urllib.parse import urlsplit

import pytest

from test.cli.command import ego3d

pytestmark = pytest.mark.slow

UPGRADE = {
    'Connection': 'Upgrade',
    'Upgrade': 'websocket',
    'Sec-WebSocket-Version': '13',
    'Sec-WebSocket-Key': 'AAAAAAAAAAAAAAAAAAAAAA==',
}


def test_nothing_is_served_without_the_token_or_to_another_host_or_origin(console, yard):
    served = console('--memory', yard)
    address = urlsplit(served.address)
    assert address.hostname == '127.0.0.1'

    def get(path, headers=(), method='GET'):
        connection = http.client.HTTPConnection(address.hostname, address.port)
        connection.request(method, path, headers=dict(headers))
        return connection.getresponse()

    welcome = get(f'/?{address.query}')
    home, cookie = welcome.getheader('location'), welcome.getheader('set-cookie')
    assert {'HttpOnly', f'Path={home}'} <= set(cookie.split('; '))
    known = {'Cookie': cookie.partition(';')[0]}
    page = get(home, known).read().decode()
    assert not re.search(r'(src|href)="(https?:)?//', page)
    script = re.search(r'src="([^"]+\.js)"', page)[1]
    sockets = f'{home}_nicegui_ws/socket.io/?EIO=4&transport='
    for path, headers, status in (
        (home, {}, 200),
        (script, {}, 200),
        (f'{sockets}polling', {}, 200),
        (f'{sockets}websocket', UPGRADE, 101),
    ):
        assert get(path, headers | known).status == status
        assert get(path, headers).status in (401, 403)
        assert get(path, headers | {'Cookie': 'ego3d=wrong'}).status in (401, 403)
        for other in (
            {'Origin': 'http://127.0.0.1:1'},
            {'Origin': 'null'},
            {'Host': 'example.org'},
        ):
            assert get(path, headers | known | other).status == 403
    for path in ('/', '/?token=', '/?token=%C3%A9', '/favicon.ico', '/docs', '/absent'):
        assert {get(path, method=each).status for each in ('GET', 'POST', 'OPTIONS')} == {401}

    assert served.log.read_text() == f'The console is at {served.address}\n'
    assert console('--memory', yard).address.partition('=')[2] != address.query.partition('=')[2]


def test_bad_input_is_one_line(yard, tmp_path, monkeypatch):
    with socket.create_server(('127.0.0.1', 0)) as taken:
        for arguments, cause in (
            ([], 'nothing to ask'),
            (['--memory', tmp_path / 'absent.db'], 'no memory file'),
            (['--source', tmp_path / 'absent'], 'absent'),
            (['--live', '--memory', yard], 'does not go with --live'),
            (['--memory', yard, '--port', taken.getsockname()[1]], 'cannot be used'),
        ):
            done = ego3d('console', *arguments, timeout=120)
            assert (done.returncode, done.stderr.count('\n'), cause in done.stderr) == (2, 1, True)
    monkeypatch.setenv('EGO3D_TOKEN', 'short')
    assert 'EGO3D_TOKEN needs 16' in ego3d('console', '--memory', yard, timeout=120).stderr


def test_a_missing_extra_says_what_to_install(yard, monkeypatch, capsys):
    from ego3d_ros.cli.main import main

    monkeypatch.setitem(sys.modules, 'nicegui', None)
    monkeypatch.setattr(sys, 'argv', ['ego3d', 'console', '--memory', str(yard)])
    with pytest.raises(SystemExit, match='2'):
        main()
    assert "pip install 'ego3d_ros[console]'" in capsys.readouterr().err
