"""Names as they compare."""

import unicodedata


def plain(name: str) -> str:
    """Without case, accents, spaces and punctuation, which systems spell in different ways."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))
