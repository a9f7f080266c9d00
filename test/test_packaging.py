"""The wheel holds the whole package, and asks for everything that the package imports."""

import ast
import email
import importlib.metadata
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ('ego3d_ros', 'ego3d_benchmarks')
SOURCES = [
    path.relative_to(ROOT)
    for package in PACKAGES
    for path in (ROOT / package).rglob('*')
    if path.is_file() and '__pycache__' not in path.parts
]


@pytest.fixture(scope='module')
def wheel(tmp_path_factory):
    """An unpacked wheel, built from a copy so that no old build folder has a say."""
    work = tmp_path_factory.mktemp('wheel')
    for package in PACKAGES:
        shutil.copytree(ROOT / package, work / package)
    for name in ('setup.py', 'pyproject.toml', 'LICENSE'):
        shutil.copy(ROOT / name, work)
    build = 'from setuptools.build_meta import build_wheel; build_wheel("dist")'
    subprocess.run([sys.executable, '-c', build], cwd=work, check=True, capture_output=True)
    with zipfile.ZipFile(next(work.glob('dist/*.whl'))) as archive:
        archive.extractall(work / 'unpacked')
    return work / 'unpacked'


def metadata(wheel):
    return email.message_from_string(next(wheel.glob('*.dist-info/METADATA')).read_text())


def distribution(requirement):
    return re.sub(r'[._]', '-', re.match(r'[\w.-]+', requirement)[0].lower())


def imported_modules(path):
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding='utf-8'))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition('.')[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition('.')[0]


@pytest.mark.slow
def test_every_file_of_the_package_is_in_the_wheel(wheel):
    assert [path for path in SOURCES if not (wheel / path).is_file()] == []
    assert not (wheel / 'test').exists()
    [entry_points] = wheel.glob('*.dist-info/entry_points.txt')
    assert 'ego3d = ego3d_ros.cli.main:main' in entry_points.read_text()


@pytest.mark.slow
def test_every_import_outside_the_nodes_is_a_requirement(wheel):
    required = {distribution(line) for line in metadata(wheel).get_all('Requires-Dist')}
    providers = {'llama_cpp': ['llama-cpp-python'], **importlib.metadata.packages_distributions()}
    providers['backports'] = ['backports.zstd']  # Python 3.14 has it as `compression`.
    modules = {
        module
        for path in SOURCES
        if path.suffix == '.py' and path.parts[1] not in ('ros', 'client.py')
        for module in imported_modules(path)
    }
    assert not {
        module
        for module in modules - {*PACKAGES, 'compression', *sys.stdlib_module_names}
        if required.isdisjoint(map(distribution, providers.get(module, [module])))
    }


def test_pip_and_colcon_install_the_same_version(wheel):
    assert f'<version>{metadata(wheel)["Version"]}</version>' in (ROOT / 'package.xml').read_text()
