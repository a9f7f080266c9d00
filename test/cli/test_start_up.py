"""Start-up. torch takes seconds to import, which a question that needs no network must not pay."""

import json
from pathlib import Path

from ego3d_ros.core.map_json import map_to_line
from test.cli.test_ask import ego3d
from test.query.maps import STREET


def test_a_geometric_and_a_memory_question_import_no_torch(tmp_path):
    notes, memory, maps = tmp_path / 'notes.jsonl', tmp_path / 'memory.db', tmp_path / 'map.jsonl'
    note = {'agent': 'ego', 'start': 1.7e9 - 90, 'end': 1.7e9 - 60, 'text': 'I saw a forklift.'}
    notes.write_text(json.dumps(note))
    maps.write_text(map_to_line(STREET))
    assert ego3d('memory', 'import', notes, '--memory', memory).returncode == 0
    for method, question in (
        ('geometry', 'How far is the white car?'),
        ('memory', 'When did you last see the forklift?'),
    ):
        done = ego3d(
            'ask', question, '--map', maps, '--memory', memory, '--json', flags=['-X', 'importtime']
        )
        answer = json.loads(done.stdout)
        assert (answer['status'], answer['method']) == ('ok', method)
        imported = {line.rpartition('|')[2].strip() for line in done.stderr.splitlines()}
        assert 'numpy' in imported
        assert not imported & {'torch', 'transformers'}


def test_the_version_is_that_of_the_package():
    version = ego3d('--version').stdout.split()[-1]
    assert (
        f'<version>{version}</version>' in (Path(__file__).parents[2] / 'package.xml').read_text()
    )
