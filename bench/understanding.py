"""How often `deskbell explain` is right, wrong and unsure on public text.

Failures are studied on the even rows only, so the odd ones are reported.
"""

import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bench.corpora import Row, parser, rows
from bench.server import DESKBELL

TODAY = "2019-03-01T08:00"  # in booking_turns
OUR_INTENTS = {"repeat": "repeat", "goodbye": "goodbye", "thank_you": "thanks", "greeting": "greeting"}
NOT_OURS_IF = ("book", "cancel", "reschedule")


class Case(NamedTuple):
    measure: str
    text: str
    expects: str
    field: str
    wanted: Any  # a value, or a test of one


def cases(folder: Path, half: slice) -> Iterator[Case]:
    def part(name: str) -> list[Row]:
        return rows(folder, name)[half]

    for row in part("booking_turns"):
        text, acts = row["user"], set(row["acts"])
        asked = {act["slot"] for act in row["system_actions"] if act["act"] == "REQUEST"}
        expects = "when" if asked & {"appointment_date", "appointment_time"} else "open"
        for field in ("date", "time"):
            if row[field]:
                yield Case(f"booking_turns: {field}", text, expects, field, row[field])
        if any(act["act"] == "CONFIRM" for act in row["system_actions"]) and acts & {"AFFIRM", "NEGATE"}:
            answer = "yes" if "AFFIRM" in acts else "no"
            yield Case(f"booking_turns: {answer} to a read-back", text, "yes_no", "answer", answer)
        if "INFORM_INTENT" in acts and row["intent"] == "BookAppointment":
            yield Case("booking_turns: asks to book", text, "open", "intent", "book")
        yield Case("booking_turns: not urgent", text, expects, "urgent", False)
    for row in part("intents"):
        text, intent = row["text"], row["intent"]
        if intent in ("yes", "no"):
            yield Case(f"intents: {intent}", text, "yes_no", "answer", intent)
        elif intent == "maybe":
            yield Case("intents: maybe is no yes", text, "yes_no", "answer", lambda got: got != "yes")
        elif intent in OUR_INTENTS:
            yield Case(f"intents: {intent}", text, "open", "intent", OUR_INTENTS[intent])
        else:
            yield Case(
                "intents: others start no booking", text, "open", "intent", lambda got: got not in NOT_OURS_IF
            )
        if intent == "oos":
            yield Case("intents: out of scope gets no answer", text, "open", "topic", lambda got: not got)
        yield Case("intents: not urgent", text, "open", "urgent", False)
    for row in part("booking_answers"):
        if {"first_name", "last_name"} <= set(row["slots"]):
            name = f"{row['slots']['first_name']} {row['slots']['last_name']}"
            asked = {"first_name", "last_name"} & set(row["asked"])
            yield Case("booking_answers: name", row["text"], "name" if asked else "open", "name", name)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--tune", action="store_true", help="use the even rows, and list what was missed")
    args = options.parse_args()
    trials = list(cases(args.corpora, slice(0 if args.tune else 1, None, 2)))
    lines = "".join(
        json.dumps({"text": each.text, "expects": each.expects, "now": TODAY}) + "\n" for each in trials
    )
    with tempfile.TemporaryDirectory() as home:
        output = subprocess.check_output([*DESKBELL, "explain", "--home", home], input=lines, text=True)
    counts: dict[str, Counter[str]] = {}
    for case, line in zip(trials, output.splitlines(), strict=True):
        got = json.loads(line)[case.field]
        right = case.wanted(got) if callable(case.wanted) else got == case.wanted
        counts.setdefault(case.measure, Counter())[
            "right" if right else "unsure" if got is None else "wrong"
        ] += 1
        if args.tune and not right:
            print(f"{case.measure}: {case.text!r} gave {got}")
    print("| Measure | Right | Unsure | Wrong |\n|---|---|---|---|")
    for measure, count in sorted(counts.items()):
        print(f"| {measure} | {count['right']} | {count['unsure']} | {count['wrong']} |")


if __name__ == "__main__":
    main()
