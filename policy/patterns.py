"""The notation in which language packs describe phrases, and the plain text that it is matched on.

A pattern is a row of elements. `a|b` is either word, `a_b` is two words, `chok*` is any ending,
`a?` may be left out, `...` is up to three words, and `<name>` is a class that the caller defines.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping

_TOKEN = re.compile(r"[^\W\d_]+|\d+|(?<=\d)[:./-](?=\d)|\+(?=\s?\(?\d)|([,.;:!?\n…—])")
_APOSTROPHE = re.compile("['’‘`]")
_GAP = r"(?:\w+ ){0,3}?"


def plain(text: str) -> str:
    """Lower-case tokens, each followed by one space. Any punctuation that ends a clause is one comma."""
    text = _APOSTROPHE.sub("", unicodedata.normalize("NFKC", text).casefold())
    tokens: list[str] = []
    for match in _TOKEN.finditer(text):
        if not match[1]:
            tokens.append(match[0])
        elif tokens and tokens[-1] != ",":
            tokens.append(",")
    return "".join(f"{token} " for token in tokens)


def either(phrases: Iterable[str]) -> str:
    """A regular expression for any one of these phrases, longest first."""
    ordered = sorted(phrases, key=len, reverse=True)
    return "|".join(re.escape(phrase.replace("_", " ")).replace(r"\*", r"\w*") for phrase in ordered)


def compile_pattern(pattern: str, classes: Mapping[str, str] | None = None) -> re.Pattern[str]:
    """Each class in the pattern becomes a group of the same name."""
    return re.compile(r"(?<!\S)" + _expression(pattern, classes or {}))


def compile_any(patterns: Iterable[str]) -> re.Pattern[str]:
    ordered = sorted(patterns, key=len, reverse=True)
    return re.compile(rf"(?<!\S)(?:{'|'.join(_expression(each, {}) for each in ordered) or '(?!)'})")


def _expression(pattern: str, classes: Mapping[str, str]) -> str:
    parts = []
    for element in pattern.split():
        body = element.removesuffix("?")
        if body == "...":
            parts.append(_GAP)
            continue
        name = body[1:-1]
        word = f"(?P<{name}>{classes[name]})" if body.startswith("<") else f"(?:{either(body.split('|'))})"
        parts.append(f"(?:{word} ){element[len(body) :]}")
    return "".join(parts)
