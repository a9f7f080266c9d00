"""The manual's links lead somewhere, the files that it names exist, and its commands run."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from ego3d_ros.cli.groups import app
from ego3d_ros.cli.main import add_commands
from ego3d_ros.core.map_json import map_to_line
from ego3d_ros.core.notice import NoticeCode
from test.doctor.rigs import rig_bag
from test.query.maps import STREET

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / 'README.md', *sorted(ROOT.glob('docs/*.md'))]
SOURCE_FOLDERS = ('config', 'deploy', 'ego3d_benchmarks', 'ego3d_ros', 'launch', 'test', 'tools')
# These need ROS, a GPU, a server or a large download, or take many minutes, or never end.
ONLY_PARSED = re.compile(
    r'--live|models pull| bench| eval | console | mcp |vlm_|postgresql:|doctor(?! my_bag)'
)


def blocks(page, language):
    return re.findall(rf'```{language}\n(.*?)```', page.read_text('utf-8'), re.DOTALL)


def ego3d_lines(page):
    return re.findall(r'^(?:\S+=\S+ |\.venv/bin/)?(ego3d .*)', ''.join(blocks(page, 'bash')), re.M)


def runnable(page):
    return [line for line in ego3d_lines(page) if not ONLY_PARSED.search(line)]


def anchors(page):
    headings = re.findall(r'^#+ (.*)', page.read_text('utf-8'), re.MULTILINE)
    return {re.sub(r'[^\w -]', '', each.lower()).replace(' ', '-') for each in headings}


@pytest.fixture
def desk(tmp_path):
    """A folder with the files that the pages speak of, and a way to run a command in it."""
    rig_bag(tmp_path / 'my_bag', period_ms=4000)
    (tmp_path / 'SOURCE').symlink_to(tmp_path / 'my_bag')
    (tmp_path / 'my_rig.yaml').write_text('profile: cpu\ntiling: false\n')
    shutil.copy(ROOT / 'test/memory/released/version_1.sqlite', tmp_path / 'fleet.db')
    (tmp_path / 'ego3d-demo').mkdir()
    for name in ('maps.jsonl', 'ego3d-demo/demo-map.jsonl'):
        (tmp_path / name).write_text(map_to_line(STREET))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ['PATH']])

    def run(line):
        options = {'cwd': tmp_path, 'env': os.environ | {'PATH': path}, 'text': True}
        done = subprocess.run(['bash', '-c', line], capture_output=True, check=False, **options)
        assert done.returncode == 0, f'{line}\n{done.stderr}'
        return done.stdout

    return run


@pytest.mark.parametrize('page', PAGES, ids=lambda page: page.name)
def test_links_and_named_tests_exist(page):
    text = page.read_text('utf-8')
    for file, anchor in re.findall(r'\]\((?!http)([^)#]*)#?([^)]*)\)', text):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f'{file}#{anchor}'
    for name in re.findall(r'`(?:test/)?([\w/]*test_\w+\.py)`', text):
        assert (ROOT / 'test' / name).exists(), name


@pytest.mark.parametrize('page', PAGES, ids=lambda page: page.name)
def test_named_source_files_exist(page):
    names = re.findall(r'`([\w/.]+\.py|[a-z][\w/]*/)`', page.read_text('utf-8'))
    known = [
        f'/{path.relative_to(ROOT).as_posix()}{"/" * path.is_dir()}'
        for folder in SOURCE_FOLDERS
        for path in (ROOT / folder, *(ROOT / folder).rglob('*'))
    ] + ['/setup.py']
    files = [name for name in names if not name.startswith('ego3d/')]  # Those are ROS names.
    assert [name for name in files if not any(k.endswith(f'/{name}') for k in known)] == []


def test_the_architecture_lists_the_packages_in_the_order_that_is_enforced():
    [layers] = re.findall(
        r'^layers = \[(.*?)\]', (ROOT / 'pyproject.toml').read_text(), re.S | re.M
    )
    page = (ROOT / 'docs/architecture.md').read_text('utf-8')
    section = page.partition('## Packages')[2].partition('\n## ')[0]
    assert re.findall(r'^\| `(\w+)`', section, re.M) == re.findall(r'\w+', layers)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text('utf-8')
    assert [page.name for page in PAGES[1:] if f'(docs/{page.name})' not in readme] == []


def test_the_manual_names_every_warning():
    manual = ''.join(page.read_text('utf-8') for page in PAGES)
    assert [code for code in NoticeCode if f'`{code}`' not in manual] == []


@pytest.mark.parametrize('line', [line for page in PAGES for line in ego3d_lines(page)])
def test_a_command_parses(line):
    add_commands()
    command, words = typer.main.get_command(app), shlex.split(line.partition(' > ')[0], True)[1:]
    while hasattr(command, 'commands'):
        command = command.commands[words.pop(0)]
    assert command.make_context('ego3d', words).args == []


@pytest.mark.model
@pytest.mark.parametrize('page', [p for p in PAGES if runnable(p)], ids=lambda page: page.name)
def test_a_pages_commands_run_in_order(page, desk, request):
    for line in runnable(page):
        if '/data/' in line:
            line = line.replace('/data', shlex.quote(str(request.getfixturevalue('shared_data'))))
        desk(line)


def test_the_library_example_runs(desk):
    [code] = (each for each in blocks(ROOT / 'docs/python.md', 'python') if '.api' in each)
    assert desk(f'python -c {shlex.quote(code)}') == 'ok 8.0 m\n'
