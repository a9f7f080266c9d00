#!/usr/bin/env python3
"""Puts the libraries that the nodes need into a virtual environment beside an installed ROS 2.

Source ROS, and run it with the Python that ROS uses. The environment sees that Python's packages,
also if it is an environment itself. Nothing outside it is changed. The package is left to colcon.
"""

import argparse
import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from check_python import find_nvcc

ROOT = Path(__file__).resolve().parents[1]

# Ubuntu 22.04's and 24.04's ROS packages, and NVIDIA's torch for JetPack 6, are built for NumPy 1.
NUMPY = 'numpy<2; python_version < "3.13"'
# pip does not know apt's or JetPack's OpenCV, or onnxruntime-gpu, by these names, and would hide
# them. It may find NVIDIA's pre-release torch too old, and swap it for one with no Jetson support.
KEPT = {'opencv-python-headless': 'cv2', 'onnxruntime': 'onnxruntime', 'torch': 'torch'}

_HAS_OPENCV_5 = 'import cv2; print(cv2.__version__ >= "5" or "")'
_VERSION = 'import sys; print(sys.version_info[:2])'
_BUILDS_INTERFACES = 'import catkin_pkg, em, lark, numpy; print("yes")'
_APT_PYTHON = '/usr/bin/python3'
_HAS_CUDA_LLAMA = (
    'import importlib.util, pathlib; '
    'folder = pathlib.Path(importlib.util.find_spec("llama_cpp").origin).parent; '
    'print(next(folder.glob("lib/libggml-cuda*")))'
)
_BYTES_PER_COMPILER = 2.5e9


def main() -> None:
    """Make or update the environment, and print the command that builds the package for it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('venv', type=Path, help='the environment; made if it does not exist')
    parser.add_argument('--no-llama', action='store_true', help='do not compile llama.cpp')
    parser.add_argument(
        '--with',
        dest='extras',
        action='append',
        default=[],
        choices=('console', 'mcp', 'postgres', 'ray'),
        help='also install that extra; repeat it for several',
    )
    parser.add_argument('--dry-run', action='store_true', help='only say what pip would install')
    parser.add_argument(
        '--jetson',
        action='store_true',
        default=Path('/etc/nv_tegra_release').exists(),
        help='as on a Jetson, for where that cannot be seen, such as in docker build',
    )
    options = parser.parse_args()
    python = make_venv(options.venv.expanduser().absolute())
    if options.jetson:  # There, pip cannot mend it.
        check(python, 'jetson-torch')
    libraries, llama = read_requirements(options.extras)
    kept = find_kept(python, jetson=options.jetson)
    nvcc = None if options.no_llama else require_nvcc(jetson=options.jetson)

    pip = [python, '-m', 'pip', 'install', *['--dry-run'] * options.dry_run]
    if options.dry_run:  # Ubuntu 22.04's pip is older than that option.
        run(python, '-m', 'pip', 'install', '--quiet', 'pip>=22.2')
    run(*pip, NUMPY, *(line for line in libraries if name_of(line) not in kept))
    if not options.dry_run:  # Before the long compilation.
        check(python, 'imports')
        check(python, 'jetson-torch' if options.jetson else 'torch')
    if nvcc:
        os.environ.update(cuda_build_environment(nvcc))
        # pip would be content with a build for the CPU, whether installed or in its cache.
        if not evaluate(python, _HAS_CUDA_LLAMA):
            run(*pip, '--no-cache-dir', '--force-reinstall', '--no-deps', llama)
        run(*pip, '--no-cache-dir', NUMPY, llama)
    if options.dry_run:
        print('\nNothing was installed. The environment was made, since pip runs in it.')
    else:
        command = ['colcon', 'build', '--cmake-args', f'-DEGO3D_PYTHON={python}', *cmake_python()]
        print(f'\nNow, in the workspace:\n  {shlex.join(command)}')


def make_venv(folder: Path) -> str:
    """Return the interpreter of an environment that sees the system's packages."""
    python, settings = folder / 'bin' / 'python', folder / 'pyvenv.cfg'
    if not settings.exists() and folder.is_dir() and any(folder.iterdir()):
        sys.exit(f'{folder} holds other files; name a new folder')
    if settings.exists() and 'include-system-site-packages = true' not in settings.read_text():
        sys.exit(f"{folder} cannot see the system's packages; name a new folder")
    if settings.exists() and not python.exists():
        sys.exit(f'the Python of {folder} is gone; name a new folder')
    check(str(python) if settings.exists() else sys.executable, 'ros')
    if not (folder / 'bin' / 'pip').exists():
        run(os.path.realpath(sys.executable), '-m', 'venv', '--system-site-packages', str(folder))
    (folder / 'COLCON_IGNORE').touch()
    if sys.prefix != sys.base_prefix and not folder.samefile(sys.prefix):
        link_outer_venv(str(python))
    return str(python)


def link_outer_venv(python: str) -> None:
    """Show it the packages of the environment that runs this, behind its own.

    An environment made from another sees only the Python under both, and many images keep torch
    in one.
    """
    outer = sysconfig.get_path('purelib')
    if evaluate(python, _VERSION) != str(sys.version_info[:2]):
        print(f'Leaving out {outer}, which is for another version of Python')
        return
    own = evaluate(python, 'import sysconfig; print(sysconfig.get_path("purelib"))')
    # A bare path would leave its own .pth files unread.
    Path(own, 'outer_venv.pth').write_text(f'import site; site.addsitedir({outer!a})\n')
    print(f'Also using the packages in {outer}')


def cmake_python() -> list[str]:
    """Return what keeps CMake from generating messages with a Python that lacks ROS's tools."""
    first = shutil.which('python3')
    if (first and evaluate(first, _BUILDS_INTERFACES)) or not Path(_APT_PYTHON).exists():
        return []
    # Humble's generators read both names.
    return [f'-D{name}={_APT_PYTHON}' for name in ('Python3_EXECUTABLE', 'PYTHON_EXECUTABLE')]


def read_requirements(extras: Sequence[str] = ()) -> tuple[list[str], str]:
    """Return what setup.py requires with some extras, and what its extra `llama` does."""
    keywords = {
        node.arg: node.value
        for node in ast.walk(ast.parse((ROOT / 'setup.py').read_text()))
        if isinstance(node, ast.keyword)
    }
    optional = ast.literal_eval(keywords['extras_require'])
    [llama] = optional['llama']
    more = [line for extra in extras for line in optional[extra]]
    return [*ast.literal_eval(keywords['install_requires']), *more], llama


def find_kept(python: str, *, jetson: bool) -> set[str]:
    """Return the requirements that this machine meets with builds of its own."""
    kept = set()
    for name, module in KEPT.items():
        code = f'import importlib.util as u; print(u.find_spec("{module}").origin or "")'
        origin = evaluate(python, code)
        # What pip put here under that very name is pip's to upgrade.
        pips = evaluate(python, f'import importlib.metadata as m; print(m.version("{name}"))')
        breaks_cv_bridge = module == 'cv2' and evaluate(python, _HAS_OPENCV_5)
        if origin and (jetson or not pips) and not breaks_cv_bridge:
            print(f'Keeping {origin}')
            kept.add(name)
    return kept


def require_nvcc(*, jetson: bool) -> str | None:
    """Return the CUDA compiler, or `None` with no GPU: profile `cpu` needs no llama.cpp."""
    nvcc = find_nvcc()
    if not nvcc and (jetson or shutil.which('nvidia-smi')):
        toolkit = 'nvidia-jetpack' if jetson else 'the CUDA toolkit'
        sys.exit(f'llama.cpp needs nvcc for this GPU: install {toolkit}, or pass --no-llama')
    return nvcc


def cuda_build_environment(nvcc: str) -> dict[str, str]:
    """Return the variables that build llama.cpp for the GPU without running out of memory."""
    memory = os.sysconf('SC_PAGE_SIZE') * os.sysconf('SC_PHYS_PAGES')
    jobs = max(1, min(os.cpu_count() or 1, int(memory / _BYTES_PER_COMPILER)))
    return {
        'CUDACXX': nvcc,
        'CMAKE_ARGS': f'-DGGML_CUDA=on {os.environ.get("CMAKE_ARGS", "")}'.strip(),
        'CMAKE_BUILD_PARALLEL_LEVEL': os.environ.get('CMAKE_BUILD_PARALLEL_LEVEL', str(jobs)),
    }


def name_of(requirement: str) -> str:
    """Return the distribution that a requirement names."""
    return re.split(r'[^\w.-]', requirement)[0]


def evaluate(python: str, code: str) -> str:
    """Return what some code prints in the environment; nothing if it fails."""
    result = subprocess.run([python, '-c', code], capture_output=True, text=True, check=False)
    return '' if result.returncode else result.stdout.strip()


def check(python: str, what: str) -> None:
    """Run one check of check_python.py, and stop if it names a fault."""
    if subprocess.run([python, ROOT / 'deploy/check_python.py', what], check=False).returncode:
        sys.exit(1)


def run(*command: str) -> None:
    """Show a command and run it, or stop."""
    print('==>', shlex.join(command), flush=True)
    if subprocess.run(command, check=False).returncode:
        sys.exit('That failed; its reasons are above.')


if __name__ == '__main__':
    main()
