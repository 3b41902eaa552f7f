"""Finds the passage of the practice's documents that answers a question, word for word."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from markdown_it import MarkdownIt

from brain.language.embedding import Embedder
from brain.language.pack import load_pack
from brain.language.understanding import Understanding
from policy import limits
from policy.patterns import plain
from policy.problem import Problem

SUFFIXES = (".md", ".markdown", ".txt")
PASSAGE_CHARS = 320  # about twenty seconds of speech
# Being on the same subject is not answering, so a weak likeness also needs the question's own words.
LIKE = 0.35
VERY_LIKE = 0.62
STEM_LETTERS = 4
CANDIDATES = 5

SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z][a-z]\.)(?<!\b[A-Z]\.)(?<!\bMrs\.)\s+(?=[^a-z])")


@dataclass(frozen=True)
class Passage:
    heading: str
    text: str


@dataclass(frozen=True)
class Found:
    sentences: tuple[str, ...]
    certain: bool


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


class Knowledge:
    def __init__(self, paths: Iterable[Path], language: str, embedder: Embedder) -> None:
        pack = load_pack(language)
        self._embedder = embedder
        self._small = pack.small | set(pack.words["speech"]["vague"].split())
        self._passages: list[Passage] = []  # one for each row of the vectors
        blocks = []
        for path in paths:
            # A passage is found by its heading or by any one sentence, which its neighbours would dilute.
            keys = [
                (passage, key)
                for passage in (read_passages(path) if path.suffix.lower() in SUFFIXES else ())
                for key in self._keys(passage)
            ]
            if keys:
                self._passages += [passage for passage, _ in keys]
                blocks.append(embedder.embed_stock([key for _, key in keys]))
        self._vectors = np.concatenate(blocks) if blocks else None

    def answer(self, heard: Understanding) -> Found | None:
        """The settings come first, and a request stays one unless a document is plainly its answer."""
        in_settings = heard.topic not in (None, "billing", "services") and not heard.about_something_else
        if not heard.question or heard.urgent or in_settings or (heard.is_request and heard.when):
            return None
        found = self._search(heard.question)
        return (
            found if found and (not heard.is_request or (found.certain and not heard.beyond_doubt)) else None
        )

    def _search(self, question: str) -> Found | None:
        if self._vectors is None:
            return None
        scores = self._vectors @ self._embedder.embed(question)
        asked = self._stems(question)
        top = np.argpartition(-scores, min(CANDIDATES, len(scores) - 1))[:CANDIDATES]
        for row in top[np.argsort(-scores[top])]:
            passage = self._passages[row]
            shared = len(asked & self._stems(f"{passage.heading} {passage.text}"))
            covered = shared > 0 and 2 * shared >= len(asked)
            if scores[row] >= (LIKE if covered else VERY_LIKE):
                return Found(tuple(SENTENCE_END.split(passage.text)), covered and scores[row] >= VERY_LIKE)
        return None

    @staticmethod
    def _keys(passage: Passage) -> list[str]:
        sentences = [f"{passage.heading} {each}".strip() for each in SENTENCE_END.split(passage.text)]
        return [passage.heading, *sentences] if passage.heading.endswith("?") else sentences

    def _stems(self, text: str) -> set[str]:
        words = (word for word in plain(text).split() if word.isalpha() and word not in self._small)
        return {word.removesuffix("s")[:STEM_LETTERS] for word in words}
