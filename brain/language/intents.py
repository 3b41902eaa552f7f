"""Labels a turn by its nearness to the pack's examples, or declines to."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from brain.language.embedding import Embedder, Vectors
from brain.language.pack import Pack
from brain.practice import Practice
from policy.patterns import plain

# In each, the earlier label wins when a turn has several sentences.
REQUESTS = ("cancel", "reschedule", "human", "relay", "message", "book", "existing")
TOPICS = ("hours", "address", "price", "billing", "length", "services")
COURTESIES = ("stop", "repeat", "goodbye", "identity", "abilities", "wait", "thanks", "greeting")

# Kernel ridge regression: a label's score is near 1 beside its examples and falls to 0 far from all
# of them, so a sentence about anything else comes out as unsure without having been foreseen.
SHARPNESS = 2.0
RIDGE = 0.1
SURE = 0.38
LEAD = 0.1  # over the next label
# A tie between these is no doubt about what to do.
KIN = ({"book", "detail"}, {"message", "relay"}, {"goodbye", "thanks"}, {"goodbye", "no"}, {"yes", "thanks"})
SURE_OF_PART = 0.5  # a clause has less context than a sentence
SURE_OF_EMERGENCY = 0.42
NEIGHBOURS = 3

MOST_PARTS = 8
_SENTENCE_END = re.compile(r"(?:(?<=[^\W\d_]{3}\.)|(?<=\b[Nn]o\.)|(?<=[!?])|(?<=\d\.))\s+")
_CLAUSE_END = re.compile(r"[,;:]\s+")


@dataclass(frozen=True)
class Label:
    name: str | None
    score: float
    urgent: bool


@dataclass(frozen=True)
class Meaning:
    whole: Label
    intent: str | None
    topic: str | None
    question: str
    sounds_urgent: bool


class IntentReader:
    def __init__(self, pack: Pack, embedder: Embedder, practice: Practice) -> None:
        self._embedder = embedder
        self._labels = list(pack.intents)
        # Every service reads as one word, so that "how much is a ...?" means the same in any trade.
        self._any_service = pack.words["speech"]["any_service"]
        names = sorted(
            {name for each in practice.services for name in (each.name, *each.also_called)}, key=len
        )
        spellings = (r"\W*".join(re.findall(r"\w+", name)) for name in reversed(names))
        self._service = re.compile(rf"\b(?:{'|'.join(filter(None, spellings))})(?=s?\b)", re.IGNORECASE)
        examples = [
            (_bare(example.format(service=self._any_service)), column)
            for column, label in enumerate(self._labels)
            for example in pack.intents[label]
        ]
        self._examples = embedder.embed_stock([text for text, _ in examples])
        self._columns = np.array([column for _, column in examples])
        targets = np.eye(len(self._labels), dtype=np.float32)[self._columns]
        gram = self._nearness(self._examples) + RIDGE * np.eye(len(examples), dtype=np.float32)
        self._weights = np.linalg.solve(gram, targets)

        speech, calendar = pack.words["speech"], pack.when["classes"]
        known = {
            *pack.small,
            *speech["vague"].split(),
            *speech["ourselves"].split(),
            *plain(practice.name).split(),
        }
        known.update((self._any_service, f"{self._any_service}s"))
        known.update(word for kind in ("weekday", "month", "period") for word in calendar[kind])
        self._vocabulary = {
            topic: known | set(plain(" ".join(pack.intents[topic])).split()) for topic in TOPICS
        }
        self._before_object = frozenset(speech["before_object"].split())

    def read(self, text: str) -> Meaning:
        whole = self.label(text)
        sentences = self._parts(text, _SENTENCE_END)
        found = {label.name for label in sentences.values()}
        if not found & {*REQUESTS, *TOPICS}:
            if whole.name in (None, "name", "detail", "yes", "no", "greeting", "thanks"):
                # "Hi, it's Ann Lee, can I come in?" is mostly name; its last clause is the request.
                clauses = self._parts(text, _CLAUSE_END).values()
                found |= {each.name for each in clauses if each.score >= SURE_OF_PART} & {*REQUESTS, *TOPICS}
            if not found <= {*COURTESIES, "yes", "no"}:
                found -= set(COURTESIES)  # "Thanks. Do you have wifi?" is no courtesy
            if not found & {*REQUESTS, *TOPICS} and not (whole.name in COURTESIES and "other" in found):
                found.add(whole.name)
        intent = next((each for each in REQUESTS if each in found), None)
        topic = next((each for each in TOPICS if each in found), None)
        if not (intent or topic):
            intent = next((each for each in COURTESIES if each in found), None)
        asking = [
            part
            for part, label in sentences.items()
            if label.name in ((topic,) if topic else ("other", None))
        ]
        question = asking[-1] if asking else "" if intent in COURTESIES else text
        urgent = any(each.urgent for each in (whole, *sentences.values()))
        return Meaning(whole, intent, topic, question, urgent)

    def label(self, text: str) -> Label:
        nearness = self._nearness(self._embedder.embed(_bare(self._masked(text))))
        scores = nearness @ self._weights
        second, best = np.argsort(scores)[-2:]
        sure = scores[best] >= SURE and scores[best] - scores[second] >= LEAD
        if {self._labels[best], self._labels[second]} in KIN:
            sure = scores[best] + scores[second] >= SURE + LEAD
        # An emergency need not lead by much, since missing one costs more than a false alarm.
        # But it must be like some example of one, and not merely unlike the rest.
        urgent = self._labels[best] == "emergency" and scores[best] >= SURE_OF_EMERGENCY
        urgent = urgent and best in self._columns[np.argsort(nearness)[-NEIGHBOURS:]]
        return Label(self._labels[best] if sure else None, float(scores[best]), bool(urgent))

    def has_unknown_object(self, question: str, topic: str) -> bool:
        """To embeddings, "where is the toilet?" is "where is the office?". Only the noun differs."""
        pairs = pairwise(plain(self._masked(question)).split())
        known = self._vocabulary[topic]
        return any(
            lead in self._before_object and word.isalpha() and word not in known for lead, word in pairs
        )

    def _masked(self, text: str) -> str:
        return self._service.sub(self._any_service, text)

    def _parts(self, text: str, boundary: re.Pattern[str]) -> dict[str, Label]:
        parts = boundary.split(text.strip(), MOST_PARTS - 1)
        return {part: self.label(part) for part in parts} if len(parts) > 1 else {}

    def _nearness(self, vectors: Vectors) -> Vectors:
        nearness: Vectors = np.exp(SHARPNESS * (vectors @ self._examples.T - 1))
        return nearness


def _bare(text: str) -> str:
    """Typists and recognisers punctuate at random, so punctuation must not move a sentence."""
    return " ".join(re.sub(r"[,.;!?\"“”]", " ", text.lower().replace("’", "'")).split())
