"""A warning's code is still a plain string to a user's program."""

import json
import pickle

from ego3d_ros.core.notice import Notice, NoticeCode, read_notice


def test_a_code_compares_hashes_and_prints_as_its_string():
    def uses(code):
        shown = str(code), repr(code), f'{code}|{code:>12}', '%s' % code, json.dumps({code: code})  # noqa: UP031
        return (
            *shown,
            code in {'stale_map'},
            repr(Notice(code, '')),
            pickle.loads(pickle.dumps(code)),
        )

    assert uses(NoticeCode.STALE_MAP) == uses('stale_map')
    assert all(code == code.name.lower() for code in NoticeCode)


def test_a_code_from_outside_survives_whether_or_not_it_is_known():
    assert read_notice('stale_map', '').code is NoticeCode.STALE_MAP
    assert read_notice('lens_wet', 'Wipe it.') == Notice('lens_wet', 'Wipe it.')
