import pytest

from ego3d_benchmarks.speed.batch_scaling import cut
from ego3d_ros.core.errors import InputError
from ego3d_ros.datasets.bag import Bag
from ego3d_ros.datasets.bag_recording import BagRecording
from test.batch.bags import patrol


def test_the_bags_share_out_the_frame_sets(tmp_path):
    whole = Bag(patrol(tmp_path / 'whole', seconds=2))

    def stamps(bag):
        return [each.stamp_ns for each in BagRecording(bag).frame_sets()]

    parts = [stamps(part) for part in cut(whole, tmp_path / 'parts', 4)]
    assert [len(part) for part in parts] == [2] * 4
    assert [stamp for part in parts for stamp in part] == stamps(whole)
    with pytest.raises(InputError, match='too few'):
        cut(whole, tmp_path / 'more', 9)
