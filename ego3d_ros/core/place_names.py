"""What places are called."""

import unicodedata


def name_key(name: str) -> str:
    """Return what two spellings of one name share: neither case nor a leading "the" counts."""
    return ' '.join(unicodedata.normalize('NFC', name).casefold().split()).removeprefix('the ')
