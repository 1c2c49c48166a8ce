"""Users' text on its way to a terminal, a page or a figure."""

import re

_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text`, with the characters that a terminal would obey, or XML refuse, spelt as escapes."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)
