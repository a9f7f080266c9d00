"""Prints what the doctor found, for a person or as JSON."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import get_args

from rich.text import Text

from ego3d_ros.cli.printing import PrintableConsole, say
from ego3d_ros.doctor.findings import Area, Diagnosis, Finding

_STYLES = {'ok': 'green', 'warn': 'yellow', 'fail': 'bold red'}


def print_findings(
    findings: Sequence[Finding],
    diagnosis: Diagnosis,
    file: Path | None,
    command: str,
    *,
    as_json: bool,
) -> None:
    """Print the findings by area, then the parameter file's name and the command that uses it."""
    if as_json:
        document = {
            'ready': not any(finding.is_fatal for finding in findings),
            'findings': [asdict(finding) for finding in findings],
            'unused': [{'topic': t, 'reason': why} for t, why in diagnosis.unused.items()],
            'parameters': diagnosis.parameters,
            'params_file': file and str(file),
            'command': command or None,
        }
        say(json.dumps(document, indent=2))
        return
    console = PrintableConsole()
    for area in get_args(Area):
        if found := [finding for finding in findings if finding.area == area]:
            console.print(area, style='bold')
        for finding, following in zip(found, [*found[1:], None], strict=False):
            console.print(
                Text.assemble((f'  {finding.level:<6}', _STYLES[finding.level]), finding.text)
            )
            if following is None or _advice(following) != _advice(finding):
                for label, text in _advice(finding):
                    console.print(Text.assemble((f'        {label}: ', 'dim'), text))
    if diagnosis.unused:
        console.print('not used', style='bold')
    for topic, reason in diagnosis.unused.items():
        console.print(Text.assemble(f'  {topic}: ', (reason, 'dim')))
    levels = Counter(finding.level for finding in findings)
    console.print(f'\n{levels["ok"]} ok, {levels["warn"]} to look at, {levels["fail"]} failed.')
    if file:
        console.print(f'Wrote {file}. Next:\n  {command}')


def _advice(finding: Finding) -> list[tuple[str, str]]:
    values = ', '.join(f'{name}: {json.dumps(value)}' for name, value in finding.parameters.items())
    return [pair for pair in (('fix', finding.fix), ('in the file', values)) if pair[1]]
