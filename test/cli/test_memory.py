import json
import subprocess
import sys

import pytest

RECORD = {'agent': 'a', 'start': '2024-05-01 16:00', 'end': 1714572030, 'text': 'Tür offen'}


def memory(*arguments):
    command = [sys.executable, '-m', 'ego3d_ros.cli', 'memory', *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_import_then_export(tmp_path):
    file, db = tmp_path / 'my records.jsonl', tmp_path / 'new' / 'a.db'
    file.write_text(json.dumps(RECORD))
    imported = memory('import', file, '--memory', db, '-p', 'time_zone:=Europe/Berlin')
    assert imported.stdout == '1 imported, 0 already there\n'

    file.write_text(json.dumps(RECORD | {'text': 'more', 'start': 0}) + '\n{')
    refused = memory('import', file, '--memory', db)
    assert (refused.returncode, refused.stderr.count('\n')) == (2, 1)
    assert 'line 2' in refused.stderr

    times = {'start': '2024-05-01T14:00:00Z', 'end': '2024-05-01T14:00:30Z'}
    assert json.loads(memory('export', '--memory', db).stdout) == RECORD | times


@pytest.mark.slow
def test_a_failed_import_leaves_no_new_memory_and_a_good_one_a_single_private_file(tmp_path):
    file, db = tmp_path / 'log.csv', tmp_path / 'a.db'
    file.write_text('Agent;Start;Text\na;5;Beep\nb;soon;Beep\n')
    assert 'line 3' in memory('import', file, '--memory', db).stderr
    assert list(tmp_path.iterdir()) == [file]

    file.write_text('Agent;Start;Text\na;5;Beep\n')
    assert memory('import', file, '--memory', db).stdout == '1 imported, 0 already there\n'
    assert (sorted(tmp_path.iterdir()), db.stat().st_mode & 0o777) == ([db, file], 0o600)
    assert json.loads(memory('export', '--memory', db).stdout)['text'] == 'Beep'


@pytest.mark.slow
def test_forget_erases_a_range_for_good_and_refuses_a_wrong_one(tmp_path):
    file, db = tmp_path / 'log.csv', tmp_path / 'a.db'
    file.write_text('agent,start,text\na,2024-05-01 09:30,xylophone\na,2024-05-01 10:00,kept\n')
    memory('import', file, '--memory', db)
    for wrong in (
        [],
        ['--start', '-600'],
        ['--start', '2027'],
        ['--end', 'soon'],
        ['--start', '2099-01-01'],
    ):
        refused = memory('forget', '--memory', db, *wrong)
        assert (refused.returncode, refused.stderr.count('\n')) == (2, 1)
    assert memory('forget', '--memory', tmp_path / 'absent.db', '--start', '1').returncode == 2
    slip = memory('forget', '--memory', db, '--start', '1', '--agent', 'A')
    assert 'Nothing here is of A; there is a.' in slip.stdout

    hour = '--start', '2024-05-01 11:00', '--end', '2024-05-01 12:00'
    assert memory('forget', '--memory', db, *hour, '-p', 'time_zone:=Europe/Berlin').returncode == 0
    assert (b'lophon' in db.read_bytes(), sorted(tmp_path.iterdir())) == (False, [db, file])
    assert '1 left out' in memory('import', file, '--memory', db).stdout
    assert json.loads(memory('export', '--memory', db).stdout)['text'] == 'kept'
