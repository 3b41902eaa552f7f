"""Everything that the desk makes of one turn's words."""

import re
from dataclasses import dataclass
from datetime import date

from brain.contract import Expect
from brain.language.answers import Answer, AnswerReader
from brain.language.embedding import Embedder
from brain.language.intents import REQUESTS, IntentReader, Meaning
from brain.language.names import Name, NameReader
from brain.language.pack import load_pack
from brain.language.phone import Phone, PhoneReader
from brain.language.services import ServiceReader
from brain.language.when import When, WhenReader
from brain.practice import Practice, Service
from policy.patterns import plain
from policy.red_flags import Danger, RedFlags

BEYOND_DOUBT = 0.75  # as good as one of the examples
OUTWEIGHS_AN_ANSWER = 0.6
SHORT_WORDS = 4
SETTLED_BY_CUE = ("existing", "cancel", "relay", "book", "repeat")


@dataclass(frozen=True)
class Understanding:
    text: str
    words: str  # plain
    intent: str | None
    topic: str | None
    question: str  # the sentence that asks about the topic, or that the documents might answer
    foreign: bool  # recognisably none of the desk's own business
    about_something_else: bool  # "how much is a crown?" has a topic, but an object that we do not know
    beyond_doubt: bool
    bare_details: bool  # only a day, a time or a service, with no request around it
    says_more: bool  # than a name, a number, a yes or a no
    answer: Answer | None
    opens_with_yes: bool
    services: tuple[Service, ...]
    when: When
    name: Name | None
    phone: Phone
    pick: str | None  # a key of the pack's [picks]
    only_picks: bool  # "the second", with no month or weekday to make it a date
    fields: tuple[str, ...]  # keys of the pack's [fields]
    cues: frozenset[str]  # keys of the pack's [cues]
    urgent: bool
    denies_danger: bool
    dangling: bool
    backchannel: bool

    @property
    def is_request(self) -> bool:
        return self.intent in REQUESTS

    @property
    def has_details(self) -> bool:
        return bool(self.when or self.services or self.name or self.phone.number or self.phone.digits)

    @property
    def second_thoughts(self) -> bool:
        return "second_thoughts" in self.cues or (self.answer == "no" and bool(self.when))

    @property
    def only_answers(self) -> bool:
        return self.backchannel or (bool(self.answer) and len(self.text.split()) <= SHORT_WORDS)


class Understander:
    def __init__(self, practice: Practice, embedder: Embedder) -> None:
        self._pack = pack = load_pack(practice.language)
        self._intents = IntentReader(pack, embedder, practice)
        self._answers = AnswerReader(pack, lambda words: self._intents.label(words).name)
        self._services = ServiceReader(pack, practice.services)
        self._when = WhenReader(pack, practice.country, practice.working_day)
        self._phones = PhoneReader(pack, practice.country)
        taken = [plain(service.name).replace(" ", "") for service in practice.services]
        self._names = NameReader(pack, taken, lambda words: self._intents.label(words).name == "name")
        self._red_flags = RedFlags(pack.red_flags)
        self._picks, self._fields = pack.patterns("picks"), pack.patterns("fields")
        self._cues, self._answer_words = pack.patterns("cues"), pack.patterns("answers")
        speech = pack.patterns("speech")
        self._dangling = re.compile(f"{speech['dangling'].pattern}(?:, )?$")
        self._backchannel = re.compile(f"(?:{speech['backchannels'].pattern}|, ){{0,6}}")

    def is_backchannel(self, text: str) -> bool:
        return bool(self._backchannel.fullmatch(plain(text)))

    def understand(self, text: str, expects: Expect, today: date, digits: str = "") -> Understanding:
        """`digits` are the start of a phone number, from the turns before."""
        words, meaning = plain(f"{text},"), self._intents.read(text)
        label, score = meaning.whole.name, meaning.whole.score
        cues = frozenset(key for key, pattern in self._cues.items() if pattern.search(words))
        intent, topic = self._with_cues(meaning, cues, words), meaning.topic

        phone = self._phones.read(self._pack.normalise(text), expects is Expect.PHONE, digits)
        when = self._when.read(phone.rest, today, asked=expects is Expect.WHEN)
        services = self._services.read(phone.rest, asked=expects is Expect.SERVICE)
        name = self._names.read(text, asked=expects is Expect.NAME)
        if name and expects is Expect.NAME and label not in (None, "name"):
            # "Operator" is a request, though "Bill Price" is a name.
            if score >= BEYOND_DOUBT or intent == "wait" or (not name.sure and label != "detail"):
                name = None
            else:
                intent = topic = None
        answers = {Expect.WHEN: when, Expect.SERVICE: services, Expect.NAME: name, Expect.PHONE: phone.number}
        expected = bool(answers.get(expects) or phone.digits)
        foreign = (
            label == "other" and not (intent or topic) and (score >= OUTWEIGHS_AN_ANSWER or not expected)
        )
        asks = bool(topic or foreign)
        if services and (when or name or phone.number or label == "detail") and not (intent or asks):
            intent = "book"
        no_question = label in ("yes", "no", "detail", "name") or (expected and not asks)
        corrects = bool(when or phone.number) and not asks
        # The examples catch wording that the list lacks, but are deaf to "no", so a denial overrules them.
        danger = self._red_flags.judge(text)
        return Understanding(
            text,
            words,
            intent,
            topic,
            question="" if no_question and meaning.question == text else meaning.question,
            foreign=foreign,
            about_something_else=bool(topic and self._intents.has_unknown_object(meaning.question, topic)),
            beyond_doubt=score >= BEYOND_DOUBT,
            bare_details=label == "detail",
            says_more=bool(when) or self._says_more(phone.rest, name),
            answer=self._answers.read(text, label, expects is Expect.YES_NO, corrects),
            opens_with_yes=self._answers.opens_with_yes(text),
            services=services,
            when=when,
            name=name,
            phone=phone,
            pick=next((key for key, pattern in self._picks.items() if pattern.search(phone.rest)), None),
            only_picks=not self._when.names_a_day(phone.rest),
            fields=tuple(key for key, pattern in self._fields.items() if pattern.search(words)),
            cues=cues,
            urgent=danger is Danger.PRESENT or (danger is Danger.NONE and meaning.sounds_urgent),
            denies_danger=danger is Danger.DENIED or "all_well" in cues,
            dangling=self._dangles(text.rstrip(), words),
            backchannel=self.is_backchannel(text),
        )

    def _says_more(self, words: str, name: Name | None) -> bool:
        for kind in ("yes", "no", "courtesies"):
            words = self._answer_words[kind].sub("", words)
        left = set(words.split()) - self._pack.small - set(plain(name.text if name else "").split())
        return any(len(word) > 1 and word.isalpha() for word in left)

    def _dangles(self, text: str, words: str) -> bool:
        return text.endswith(("...", "…", ",", "-")) or (
            text[-1:] != "?" and bool(self._dangling.search(words))
        )

    def _with_cues(self, meaning: Meaning, cues: frozenset[str], words: str) -> str | None:
        """A few set phrases settle the meaning, whatever the rest of the sentence is about."""
        if "wait" in cues and not self._says_more(self._cues["wait"].sub("", words), None):
            return "wait"
        if meaning.intent == "book" or not (meaning.intent or meaning.topic):
            return next((each for each in SETTLED_BY_CUE if each in cues), meaning.intent)
        return meaning.intent
