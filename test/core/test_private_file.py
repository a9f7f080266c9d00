import os

import pytest

from ego3d_ros.core.private_file import creating, replacing


def test_a_file_is_replaced_through_its_link_and_becomes_private(tmp_path):
    file, link = tmp_path / 'file', tmp_path / 'link'
    file.write_text('old')
    link.symlink_to(file)
    with replacing(link) as partial:
        partial.write_text('new')
        assert file.read_text() == 'old'
    assert (file.read_text(), file.stat().st_mode & 0o777, link.is_symlink()) == (
        'new',
        0o600,
        True,
    )
    assert sorted(tmp_path.iterdir()) == [file, link]


def test_a_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / 'pipe')
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as end:
        with replacing(pipe) as partial:
            partial.write_text('through')
        assert (end.read(), pipe.is_fifo()) == ('through', True)


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    file = tmp_path / 'file'
    with pytest.raises(FileExistsError) as raised, creating(file):
        file.write_text('theirs')
    assert raised.value.filename == str(file)
    assert [each.read_text() for each in tmp_path.iterdir()] == ['theirs']
