"""Divides a Markdown or text file into passages short enough to be read out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from policy import limits
from policy.problem import Problem

SUFFIXES = (".md", ".markdown", ".txt")
PASSAGE_CHARS = 320  # about twenty seconds of speech
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z][a-z]\.)(?<!\b[A-Z]\.)(?<!\bMrs\.)\s+(?=[^a-z])")


@dataclass(frozen=True)
class Passage:
    heading: str
    text: str

    @property
    def sentences(self) -> list[str]:
        return SENTENCE_END.split(self.text)


def read_passages(path: Path) -> list[Passage]:
    if path.stat().st_size > limits.DOCUMENT_BYTES:
        raise Problem(f"{path} is over {limits.DOCUMENT_BYTES:,} bytes: split it into smaller documents.")
    try:
        source = path.read_text("utf-8-sig")
    except (UnicodeError, OSError) as error:
        raise Problem(f"Cannot read {path} ({type(error).__name__}): save it as UTF-8 text.") from error
    if "\0" in source:
        raise Problem(f"Cannot read {path} (it holds NUL bytes): save it as UTF-8 text.")
    return [
        Passage(heading, text)
        for heading, paragraph in _paragraphs(source)
        for text in _pieces(SENTENCE_END.split(paragraph))
    ]


def _paragraphs(source: str) -> Iterator[tuple[str, str]]:
    """Each paragraph, list or table row, with the heading or the question that stands over it."""
    heading = asked = ""
    parts: list[str] = []
    tokens = MarkdownIt().enable("table").disable("code").parse(source)
    for before, token, after in zip([None, *tokens], tokens, [*tokens[1:], None], strict=False):
        if token.type == "inline" and before:
            spoken = (child for child in token.children or () if child.type not in ("html_inline", "image"))
            text = " ".join("".join(" " if "break" in each.type else each.content for each in spoken).split())
            if before.type == "heading_open":
                heading, asked = text, ""
            elif text and before.type != "th_open":
                parts.append(text)
        ends_block = token.type == "tr_close" or (token.nesting < 0 and token.level == 0)
        introduces_list = parts and parts[-1].endswith(":") and after and "list" in after.type
        if parts and ends_block and not introduces_list:
            text = " ".join(part if part[-1] in ".:!?" else f"{part}," for part in parts).rstrip(",:")
            parts = []
            # In a page of questions and answers, the question is the heading and is not read out.
            first, *rest = SENTENCE_END.split(text)
            if first.endswith("?"):
                asked, text = first, re.sub(r"^A: ", "", " ".join(rest))
            if text:
                yield asked or heading, text if text[-1] in ".!?" else f"{text}."
                asked = ""


def _pieces(sentences: list[str]) -> Iterator[str]:
    piece = ""
    for sentence in sentences:
        if piece and len(piece) + len(sentence) > PASSAGE_CHARS:
            yield piece
            piece = ""
        piece = f"{piece} {sentence}".strip()
    yield piece
