from ego3d_ros.viz.report.time_axis import TimeAxis


def test_a_long_pause_takes_little_room_and_one_stretch_is_even():
    axis = TimeAxis([(10**6, 10**6 + 50), (0, 30), (20, 50)])
    assert [round(axis.percent(each)) for each in (0, 50, 10**6, 10**6 + 50)] == [0, 45, 55, 100]
    assert TimeAxis([(100, 200)]).percent(125) == 25
    assert TimeAxis([(5, 5), (9, 9)]).percent(7) == 50


def test_many_pauses_leave_most_of_the_axis_to_what_was_recorded():
    spans = [(1000 * day, 1000 * day + 10) for day in range(100)]
    axis = TimeAxis(spans)
    assert sum(axis.percent(end) - axis.percent(start) for start, end in spans) > 75
