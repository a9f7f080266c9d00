"""What a check has to say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Level = Literal['ok', 'warn', 'fail']
"""With `warn` the nodes run, but worse than they could. With `fail` a camera or a node does not."""

Area = Literal['machine', 'models', 'ros', 'sensors', 'calibration', 'tf', 'timing']


@dataclass(frozen=True)
class Finding:
    """The result of one check.

    Attributes:
        code: Stable, for programs. Where the nodes report the same fault, it is their code.
        text: What was found.
        fix: What to do about it.
        topic: The topic that it is about, if it is about one.
        parameters: Values that mend it, or work around it.
    """

    area: Area
    level: Level
    code: str
    text: str
    fix: str = ''
    topic: str = ''
    parameters: Mapping[str, object] = field(default_factory=dict)

    @property
    def key(self) -> tuple[str, str]:
        """The same for one problem, however often it is looked at."""
        return self.code, self.topic

    @property
    def is_fatal(self) -> bool:
        """Whether something will not run, even with the parameters that come with this."""
        return self.level == 'fail' and not self.parameters


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """What is known of a rig.

    Attributes:
        parameters: Those that it should be run with; empty if no camera was found.
        launch_arguments: What else `ros2 launch` has to be told.
        unused: Why each image, cloud or detection topic that the rig does not read is left.
    """

    findings: tuple[Finding, ...] = ()
    parameters: Mapping[str, object] = field(default_factory=dict)
    launch_arguments: Mapping[str, str] = field(default_factory=dict)
    unused: Mapping[str, str] = field(default_factory=dict)
