"""The entry point of `ego3d`."""

import importlib.util
import io
import logging
import pkgutil
import sys
import traceback
from typing import Any, NoReturn

import typer

from ego3d_ros.cli.groups import app
from ego3d_ros.cli.printing import PrintableFormatter, say
from ego3d_ros.core.errors import Ego3dError

_BAD_INPUT = 2
_PACKAGES = ('ego3d_ros', 'ego3d_benchmarks')
# Some versions of Typer use Click's classes and some their own copies, and none exports this one.
_UsageError: Any = typer.BadParameter.__base__


def main() -> None:
    """Run one command. Bad input ends it with one line on stderr and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding == 'ascii':
        sys.stdout.reconfigure(encoding='utf-8')  # A service's bare locale cannot print a "±".
    handler = logging.StreamHandler()
    handler.setFormatter(PrintableFormatter())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    for package in _PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
    add_commands()
    try:
        raise SystemExit(app(prog_name='ego3d', standalone_mode=False))
    except typer.Abort:
        raise SystemExit(1) from None
    except _UsageError as error:
        _refuse(error.format_message())
    except BrokenPipeError:
        raise SystemExit(0) from None
    except Ego3dError as error:
        _refuse(str(error))
    except OSError as error:
        _refuse(f'{error.filename}: {error.strerror}' if error.filename else str(error))
    except Exception:
        say(traceback.format_exc().rstrip(), stderr=True)  # Its message may quote a record.
        raise SystemExit(1) from None


def add_commands() -> None:
    """Import every command, which adds it to `app`. An installation may leave out benchmarks."""
    packages = ['ego3d_ros.cli.commands']
    if importlib.util.find_spec('ego3d_benchmarks'):
        packages.append('ego3d_benchmarks.commands')
    for package in packages:
        for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
            importlib.import_module(f'{package}.{module.name}')


def _refuse(cause: str) -> NoReturn:
    if cause:  # With no arguments at all, Typer has already printed the help.
        say(' '.join(['ego3d:', *cause.split()]), stderr=True)
    raise SystemExit(_BAD_INPUT)
