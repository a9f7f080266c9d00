"""The warnings that arise while one question is answered."""

from ego3d_ros.core.notice import ForeignCode, Notice, NoticeCode


class Notices(list[Notice]):
    """In the order in which they arose."""

    def warn(self, code: NoticeCode | ForeignCode, text: str) -> None:
        """Add a warning, once."""
        if Notice(code, text) not in self:
            self.append(Notice(code, text))
