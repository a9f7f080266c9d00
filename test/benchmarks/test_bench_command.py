"""`ego3d bench` as a process. Its figures are measured by running it, and never asserted."""

import json

import pytest

from test.cli.test_ask import ego3d


@pytest.mark.model
def test_it_runs_on_the_generated_street_and_says_what_it_left_out():
    done = ego3d(
        'bench', '--profile', 'cpu', '--frames', '2', '--repeats', '1', '--no-vlm', '--json',
        '--only', 'recording', '--only', 'new_phrase', '--only', 'vlm', '--only', 'cuda',
    )  # fmt: skip
    figures = json.loads(done.stdout)
    assert set(figures['not_measured']) == {'vlm', 'cuda'}
    measured = {name for name, ratio in figures['speedup'].items() if ratio is not None}
    assert measured == {'recording', 'new_phrase'}
    ours, baseline = figures['recording']['ours'], figures['recording']['baseline']
    assert (ours['images'], baseline['images']) == (9, 12)
    assert figures['speedup']['recording'] == baseline['compute_s'] / ours['compute_s']
    assert min(ours['recall'], baseline['recall']) > 0
    assert figures['recording']['stages']['map']['n'] == 2


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        (['nowhere'], 'does not exist'),
        (['--budget', '2'], 'compute_budget'),
        (['--scene', 'a'], 'SOURCE'),
    ],
)
@pytest.mark.slow
def test_bad_input_is_named(arguments, cause):
    done = ego3d('bench', *arguments)
    assert (done.returncode, done.stdout, done.stderr.count('\n')) == (2, '', 1)
    assert cause in done.stderr
