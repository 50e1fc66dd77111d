"""Which tokens JSON mode allows, and which ones open a tool call."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import regex
from numpy.typing import NDArray

JSON_OBJECT = regex.compile(
    rb"""
    (?(DEFINE)
        (?<space>  [ \t\n\r]* )
        (?<string> " (?: [^"\\\x00-\x1f] | \\ ["\\/bfnrt] | \\u [0-9a-fA-F]{4} )* " )
        (?<number> -? (?: 0 | [1-9][0-9]* ) (?: \. [0-9]+ )? (?: [eE] [-+]? [0-9]+ )? )
        (?<value>  (?&space)
                   (?: (?&object) | (?&array) | (?&string) | (?&number) | true | false | null )
                   (?&space) )
        (?<array>  \[ (?: (?&value) (?: , (?&value) )* | (?&space) ) \] )
        (?<member> (?&space) (?&string) (?&space) : (?&value) )
        (?<object> \{ (?: (?&member) (?: , (?&member) )* | (?&space) ) \} )
    )
    (?&space) (?&object)
    """,
    regex.VERBOSE,
)
PLAIN_TEXT = regex.compile(rb'[^"\\\x00-\x1f]+')

TOOL_CALL_OPENERS = (b"<tool_call>", b"[TOOL_CALLS]", b"<|python_tag|>", b"<function", b'{"name"')


def continues_json(written: bytes, pieces: Sequence[bytes]) -> NDArray[np.bool_]:
    """For each piece, whether a reply of `written` plus that piece can become a JSON object."""

    @cache
    def fits(text: bytes) -> bool:
        return bool(text and JSON_OBJECT.fullmatch(written + text, partial=True))

    # Matching every piece would take a second a token. Inside a string, the only place where a
    # tilde fits, plain text needs no match; elsewhere two bytes rule out nearly everything.
    if fits(b"~"):
        return np.array([bool(PLAIN_TEXT.fullmatch(piece)) or fits(piece) for piece in pieces])
    return np.array([fits(piece[:2]) and fits(piece) for piece in pieces])


def opens_tool_call(pieces: Sequence[bytes]) -> NDArray[np.bool_]:
    """For each piece, whether it is the start of a tool call in one of the common formats."""
    starts = {opener[: end + 1] for opener in TOOL_CALL_OPENERS for end in range(len(opener))}
    return np.array([piece in starts or piece.startswith(TOOL_CALL_OPENERS) for piece in pieces])
