"""Run the whole graph under faults and questions. The exit status is 1 if a promise was broken."""

import argparse
import logging
import tempfile
from pathlib import Path

from ego3d_benchmarks.figures import print_figures
from ego3d_ros.pipeline.parameters import load_parameters
from test.ros.graph import Graph
from test.ros.soak.soak import soak

_REST_S = 10.0


def main():
    parser = argparse.ArgumentParser(prog='scripts/soak', description=__doc__)
    parser.add_argument('--minutes', type=float, default=60.0, help='how long; 60 by default')
    parser.add_argument('--set', action='append', metavar='NAME:=VALUE', help='for every node')
    parser.add_argument('--json', action='store_true', help='print the figures as JSON')
    arguments = parser.parse_args()
    parameters = load_parameters(None, arguments.set)

    folder = Path(tempfile.mkdtemp(prefix='ego3d-soak-'))
    progress = logging.StreamHandler()
    progress.setLevel(logging.INFO)
    handlers = [progress, logging.FileHandler(folder / 'soak.log')]
    logging.basicConfig(format='%(message)s', handlers=handlers)
    log = logging.getLogger(__package__)
    log.setLevel(logging.DEBUG)
    log.info('Logs, samples and memory files are in %s', folder)

    ros = Graph(folder)
    try:
        figures = soak(
            ros, folder, minutes=arguments.minutes, rest_s=_REST_S, parameters=parameters
        )
    finally:
        unclean = ros.close()
    figures['failures'] += [f'a traceback or an error status: {each.log_file}' for each in unclean]
    print_figures(figures, as_json=arguments.json)
    raise SystemExit(bool(figures['failures']))


main()
