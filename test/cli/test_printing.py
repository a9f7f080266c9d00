"""What anyone wrote is shown on a terminal, and never obeyed by it."""

import json
import os
import pty
import re
import subprocess
import sys
import unicodedata
from contextlib import suppress
from dataclasses import replace

import pytest

from ego3d_ros.cli.progress import track
from ego3d_ros.cli.prompt import ask_showing_progress
from ego3d_ros.core.answer import Progress
from ego3d_ros.core.map_json import map_to_line
from ego3d_ros.core.terminal import printable
from test.cli.command import ego3d
from test.doctor.rigs import rig_bag
from test.query.maps import STREET

HOSTILE = '\x1b]0;title\x07\x1b[41m\x9b2J\u202e\x7f'
SHOWN = r'\x1b]0;title'
LEXICAL = '--no-vlm', '-p', 'embedding_model:=none'
# Bold, dim, colours of text, and what a spinner does with the cursor.
OUR_STYLES = re.compile(r'\x1b\[((([012]|[39]\d|38;[\d;]+);?)+m|\?25[hl]|2K|1A)')


def assert_disarmed(output):
    assert SHOWN in output
    assert all(each.isprintable() or each in '\r\n' for each in OUR_STYLES.sub('', output))


def on_a_terminal(*arguments, typed=''):
    ours, theirs = pty.openpty()
    command, output = [sys.executable, '-m', 'ego3d_ros.cli', *arguments], b''
    streams = {'stdin': subprocess.PIPE, 'stdout': theirs, 'stderr': theirs}
    with subprocess.Popen(command, env=os.environ | {'TERM': 'xterm'}, **streams) as process:
        os.close(theirs)
        process.stdin.write(typed.encode())
        process.stdin.close()
        with suppress(OSError):  # How a terminal says that its other end is closed.
            while piece := os.read(ours, 65536):
                output += piece
    os.close(ours)
    return output.decode()


@pytest.fixture(autouse=True)
def _desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_control_is_spelt_out_and_writing_is_left_alone():
    reordering = {'LRE', 'RLE', 'LRO', 'RLO', 'PDF', 'LRI', 'RLI', 'FSI', 'PDI'}
    for each in map(chr, range(0x10000)):
        control = unicodedata.category(each) in ('Cc', 'Cs') and each not in '\t\n'
        if control or unicodedata.bidirectional(each) in reordering:
            assert printable(each) == ascii(each)[1:-1]
    writing = 'Tür ±1\n\t倉庫 שער 👩\u200d🔧 \\x1b'
    assert printable(writing) == writing


@pytest.mark.slow
def test_a_record_is_shown_disarmed_and_kept_exact(tmp_path):
    record = {name: f'{name} pallet {HOSTILE}' for name in ('agent', 'place', 'text', HOSTILE)}
    (tmp_path / 'log').write_text(json.dumps(record | {'start': 1.7e9}))
    assert_disarmed(on_a_terminal('memory', 'import', 'log', '--memory', 'a.db'))
    asking = '--memory', 'a.db', *LEXICAL
    question = 'Where was the pallet last seen?'
    assert_disarmed(on_a_terminal('ask', question, *asking))
    answer = json.loads(ego3d('ask', question, *asking, '--json').stdout)
    assert answer['evidence'][0]['agent'] == record['agent']
    assert (
        json.loads(ego3d('memory', 'export', '--memory', 'a.db').stdout)['text'] == record['text']
    )


def test_a_question_at_the_prompt(tmp_path):
    (tmp_path / 'map').write_text(map_to_line(replace(STREET, agent=HOSTILE)))
    typed = f'Where is the {HOSTILE}?\nWhere is the truck?\n'
    assert_disarmed(on_a_terminal('ask', '--map', 'map', *LEXICAL, typed=typed))


@pytest.mark.parametrize('arguments', [['ask', 'Why?', '--map', HOSTILE], ['doctor', HOSTILE * 2]])
@pytest.mark.slow
def test_a_files_name_in_an_error_and_in_the_doctors_advice(tmp_path, arguments):
    rig_bag(tmp_path / 'bag').rename(tmp_path / (HOSTILE * 2))
    assert_disarmed(on_a_terminal(*arguments, '--profile', 'cpu'))


def test_a_draft_and_the_title_of_a_bar(capsys, monkeypatch):
    monkeypatch.setenv('FORCE_COLOR', '1')
    monkeypatch.setenv('TERM', 'xterm')
    monkeypatch.setenv('COLUMNS', '200')
    # A stand-in for a reasoner whose VLM writes escapes.
    ask_showing_progress(lambda _, tell: tell(Progress('writing', HOSTILE)), 'Why?')
    assert_disarmed(capsys.readouterr().err)
    assert list(track([1], f'[/bag]{HOSTILE}')) == [1]
    assert_disarmed(capsys.readouterr().err)


@pytest.mark.parametrize('estimate', [2, 9])
def test_a_bar_ends_at_what_there_was(estimate, capsys):
    list(track(iter(range(5)), 'bag', estimate))
    assert '5/5' in capsys.readouterr().err
