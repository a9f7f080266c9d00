from ego3d_benchmarks.simulators.busy_site import write_busy_memory
from ego3d_benchmarks.speed.memory_scale import measure_questions, measure_shared_events


def test_every_question_of_the_benchmark_is_understood(tmp_path):
    write_busy_memory(path := tmp_path / 'busy.db', hours=1, in_view=4)
    statuses = measure_questions(path, rounds=1)['questions']['statuses']
    assert statuses == {'ok': 10, 'not_found': 4, 'ambiguous': 1}  # The places are level.


def test_two_robots_share_events():
    assert measure_shared_events(2)['events'] > 1
