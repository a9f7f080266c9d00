from ego3d_ros.viz.report.time_axis import TimeAxis


def test_a_long_pause_takes_little_room_and_one_stretch_is_even():
    axis = TimeAxis([(10**6, 10**6 + 50), (0, 30), (20, 50)])
    assert [round(axis.percent(each)) for each in (0, 50, 10**6, 10**6 + 50)] == [0, 45, 55, 100]
    assert TimeAxis([(100, 200)]).percent(125) == 25
    assert TimeAxis([(5, 5), (9, 9)]).percent(7) == 50
