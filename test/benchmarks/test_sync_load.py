import pytest

from ego3d_benchmarks.speed.sync_load import evaluate


@pytest.mark.slow
def test_a_small_fleet_is_copied_whole_and_measured():
    values = {'sync_period_s': 0.1, 'embedding_model': 'none'}
    figures = evaluate(values, lambda items, *_: items, seed=0, agents=3, hours=0.25, live_s=5)
    assert figures['copied_exactly_once']
    assert figures['records'] > 3 * 30
    assert 0 < figures['lag_s']['median'] <= figures['lag_s']['max']
    assert (
        0
        < figures['bytes_an_agent_hour']['catching_up']
        < figures['bytes_an_agent_hour']['on_disk']
    )
    assert figures['questions']['n']
