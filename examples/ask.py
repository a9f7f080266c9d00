"""Ask a running robot, and show the VLM's words as they come.

python examples/ask.py 'How far is the nearest car?' [NAMESPACE]
"""

import sys

from ego3d_ros.client import Client

question = sys.argv[1]
namespace = sys.argv[2] if len(sys.argv) > 2 else ''

with Client(namespace) as robot:
    answer = robot.ask(question, on_progress=lambda now: print(f'[{now.stage}] {now.text!r}'))

# An answer can quote what anyone wrote, and `repr` keeps a terminal from obeying that.
print(answer.status, repr(answer.text))
if answer.value is not None:
    print('value:', answer.value, answer.unit)
for warning in answer.warnings:
    print('warning:', repr(warning.text))
