import pytest

from ego3d_ros.doctor.machine import check_machine
from ego3d_ros.doctor.middleware import check_settings
from ego3d_ros.doctor.models import check_models
from ego3d_ros.models.hardware import has_cuda


def problems(findings):
    return {each.code: each.level for each in findings if each.level != 'ok'}


def test_a_memory_that_cannot_be_used_or_has_no_room(tmp_path):
    def check(file, **values):
        return problems(check_machine({'profile': 'cpu', 'memory_file': str(file), **values}, 'a'))

    assert check(tmp_path / 'new' / 'a.db', max_disk_mb=10) == {}
    assert check(tmp_path / 'a.db', max_disk_mb=10**7) == {'disk_low': 'warn'}
    (tmp_path / 'b.db').write_text('not a database, ' * 100)
    assert check(tmp_path / 'b.db') == {'memory_unavailable': 'fail'}
    assert check(tmp_path / 'b.db' / 'c.db') == {'memory_unavailable': 'fail'}
    assert [file.name for file in tmp_path.iterdir()] == ['b.db']


@pytest.mark.skipif(has_cuda(), reason='needs a machine with no GPU')
def test_a_gpu_profile_with_no_gpu_fails():
    assert problems(check_machine({'profile': 'jetson'}, 'a'))['no_gpu'] == 'fail'


@pytest.mark.slow
@pytest.mark.skipif(has_cuda(), reason='needs a machine with no GPU')
def test_a_torch_that_sees_a_gpu_but_cannot_compute_on_it_fails(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError('CUDA error: no kernel image is available')

    monkeypatch.setattr('torch.cuda.is_available', lambda: True)
    monkeypatch.setattr('torch.cuda.device_count', lambda: 1)
    monkeypatch.setattr('torch.ones', no_kernel)
    monkeypatch.setattr('ego3d_ros.doctor.machine.has_cuda', lambda: True)
    [found] = (each for each in check_machine({'profile': 'jetson'}, 'a') if each.code == 'no_gpu')
    assert ('no kernel image' in found.text, 'is built for' in found.fix) == (True, True)


def test_models_are_looked_for_and_not_fetched(tmp_path):
    values = {'profile': 'cpu', 'embedding_model': 'none', 'vlm_url': 'http://127.0.0.1:9/v1'}
    (tmp_path / 'config.json').write_text('{"architectures": ["DetrForObjectDetection"]}')
    assert problems(check_models(values | {'detector_model': str(tmp_path)})) == {}
    found = problems(check_models(values | {'detector_model': '/absent', 'depth_model': 'no/such'}))
    assert found.items() >= {'model_missing': 'fail', 'model_not_fetched': 'warn'}.items()


def test_the_middlewares_settings(tmp_path):
    (tmp_path / 'rmem_max').write_text('212992\n')
    inline = {'CYCLONEDDS_URI': '<CycloneDDS/>'}
    assert problems(check_settings('rmw_cyclonedds_cpp', inline, tmp_path)) == {
        'receive_buffer': 'warn'
    }
    absent = {'FASTRTPS_DEFAULT_PROFILES_FILE': '/absent.xml'}
    assert problems(check_settings('rmw_fastrtps_cpp', absent, tmp_path)) == {
        'dds_profile_missing': 'warn'
    }
