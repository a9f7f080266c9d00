import pytest

from ego3d_ros.core.errors import InputError
from ego3d_ros.sensors.class_names import class_names

NAMES = ('person', 'fork lift', 'pallet')


def read(folder, name, text, encoding='utf-8'):
    (folder / name).write_bytes(text.encode(encoding))
    return class_names([str(folder / name)])


def test_a_list_is_the_names_and_coco_is_yolos_eighty():
    assert class_names(['Person', 'fork_lift', 'pallet']) == NAMES
    assert class_names(['pallet']) == ('pallet',)
    coco = class_names(['COCO'])
    assert (len(coco), coco[0], coco[7], coco[56]) == (80, 'person', 'truck', 'chair')


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-8-sig', 'utf-16'])
@pytest.mark.parametrize(
    ('name', 'text'),
    [
        ('labels.txt', 'person\nfork-lift\npallet'),
        ('obj.names', '# mine\r\nperson \r\nFork Lift\r\npallet\r\n\r\n'),
        ('labels.txt', '0 person\n\n2: pallet\n1,"fork lift"\n'),
        ('labels.txt', 'person;fork lift;pallet\n'),
        ('data.yaml', "nc: 3\nnames: ['person', 'fork lift', 'pallet']\n"),
        ('data.yml', 'path: x\nnames:\n  0: person\n  2: pallet\n  1: fork_lift\n'),
    ],
)
def test_files_are_read_as_people_have_them(tmp_path, name, text, encoding):
    assert read(tmp_path, name, text, encoding) == NAMES


def test_accents_and_other_scripts_survive():
    assert class_names(['Cafe\u0301_table', 'कुर्सी']) == ('café table', 'कुर्सी')


def test_a_gap_in_the_numbers_moves_no_name(tmp_path):
    assert read(tmp_path, 'a.txt', '1 person\n3 car\n') == ('', 'person', '', 'car')


@pytest.mark.parametrize(
    ('name', 'text', 'problem'),
    [
        ('a.txt', '\n', 'names no class'),
        ('a.txt', 'person\n\ncar\n', 'line 2: it is empty'),
        ('a.txt', '0 person\n1 bus\n1 car\n', 'line 3: class 1 is given twice'),
        ('a.txt', '0 person\n1 bus\ncar\n', 'line 3: it is not a number and a name'),
        ('a.txt', '999999999 person\n', 'the limit is 9999'),
        pytest.param('a.txt', 'a\n' * 2**20, 'larger than the limit', id='large'),
        ('a.yaml', 'nc: 3\n', "has no 'names'"),
        ('a.yaml', 'names:\n  person: 0\n', 'is not a number and a name'),
        ('a.yaml', 'names: [a\n', 'line 2'),
        ('a.onnx', '', 'is none of .txt'),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, text, problem):
    with pytest.raises(InputError, match=f"'detection_classes'.*{name}.*{problem}"):
        read(tmp_path, name, text)


def test_a_missing_file_is_not_taken_for_a_name():
    with pytest.raises(InputError, match='there is no file at'):
        class_names(['lables.txt'])
