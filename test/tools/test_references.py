"""The pages, examples and interface files keep up with the code."""

import re
from pathlib import Path

import pytest

from ego3d_ros.pipeline.parameters import load_parameters
from tools import interface_reference
from tools.parameter_reference import reference

ROOT = Path(__file__).parents[2]


def test_the_parameter_page_is_current():
    command = 'python -m tools.parameter_reference > docs/parameters.md'
    assert (ROOT / 'docs/parameters.md').read_text('utf-8') == reference(), f'run: {command}'


def test_the_interface_page_is_current():
    command = 'python -m tools.interface_reference > docs/interfaces.md'
    page = (ROOT / 'docs/interfaces.md').read_text('utf-8')
    assert page == interface_reference.reference(ROOT), f'run: {command}'


@pytest.mark.parametrize('file', sorted(ROOT.glob('config/*.yaml')), ids=lambda file: file.name)
def test_an_example_holds_valid_parameters_also_in_its_comments(file, tmp_path):
    assert load_parameters(file)
    uncommented = tmp_path / file.name
    uncommented.write_text(re.sub(r'# (?=[a-z_]+: )', '', file.read_text()))
    assert load_parameters(uncommented).keys() >= load_parameters(file).keys()
