from ego3d_ros.query.standing.watch_file import SavedWatch, WatchFile

NEAR = SavedWatch(question='a person is within 3 m', reference_frame='front', hold_s=2)


def test_what_is_saved_comes_back_and_is_private(tmp_path):
    path = tmp_path / 'new' / 'watches.json'
    WatchFile(path).put('near', NEAR)
    assert (WatchFile(path).watches, path.stat().st_mode & 0o777) == ({'near': NEAR}, 0o600)


def test_a_damaged_file_is_reported_and_kept_until_it_is_moved_aside(tmp_path):
    (path := tmp_path / 'watches.json').write_text('{"near": ')
    (file := WatchFile(path)).put('near', NEAR)
    assert ('cannot be read' in file.problem, path.read_text()) == (True, '{"near": ')
    path.unlink()
    file.put('far', NEAR)
    assert (file.problem, list(WatchFile(path).watches)) == ('', ['near', 'far'])
