"""Times the desk by ear, at the caller's end of real SIP calls."""

import argparse
import asyncio
import sqlite3
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from time import monotonic

import numpy as np

from bench.caller import spoken
from bench.corpora import rows
from bench.phone import RATE, Phone
from bench.server import Server, serving
from voice.audio import Samples, resample
from voice.recogniser import RATE as WHISPER_RATE
from voice.recording import frames

# No reply here opens with a filler or a hand-over, so its first sound is the answer's own.
CALLS = [
    ["Are you open on Saturday?", "Where can I park?", "What is your address?", "No, that's all, thank you."],
    [
        "I'd like to book an appointment.",
        "A cleaning, please.",
        "Tuesday at ten in the morning.",
        "My name is Jane Miller.",
        "Two oh two, five five five, oh one four seven.",
        "Yes.",
    ],
    [
        "What time do you close on Friday?",
        "How long does a cleaning take?",
        "Could you say that again?",
        "Goodbye.",
    ],
    [
        "Can I book a check-up on Thursday?",
        "The first one.",
        "Robert Anderson.",
        "It's six one seven, five five five, oh one eight two.",
        "No, make it Friday at two o'clock.",
        "Yes, please.",
    ],
    [
        "Do you have anything next Wednesday afternoon?",
        "A filling.",
        "Three o'clock.",
        "This is Maria Garcia.",
        "Four one five, five five five, oh one nine nine.",
        "That's right.",
    ],
    [
        "What are your opening hours?",
        "Am I talking to a real person?",
        "What's the capital of Australia?",
        "No, thank you.",
    ],
]
LONG_ANSWER = "What are your opening hours?"
INTERRUPTIONS = [
    "Sorry, where are you?",
    "Wait, are you open on Sunday?",
    "Hang on, where can I park?",
    "Stop.",
]
RECORDINGS = 20

Times = dict[str, list[float]]


async def turn(phone: Phone, audio: Samples, times: Times, row: str) -> None:
    began = monotonic()
    await phone.say(audio)
    last_sound = phone.spoke[-1]
    try:
        first = await phone.first_sound(began)
    except TimeoutError:
        times["(never answered)"].append(0)
        return
    if first < last_sound:
        times["(talked over)"].append(last_sound - first)
    else:
        times[row].append(first - last_sound)
    await phone.listen()


async def answered(phone: Phone, times: Times) -> None:
    times["Greeting, from the INVITE"].append(await phone.first_sound(0) - phone.dialled_at)
    await phone.listen()


async def measure(server: Server, recordings: list[Samples]) -> Times:
    times: Times = defaultdict(list)
    for script in CALLS:
        async with Phone(server.sip_port) as phone:
            await answered(phone, times)
            for line in script:
                await turn(phone, spoken(line), times, "Desk answer, synthetic caller")
    for recording in recordings:
        async with Phone(server.sip_port) as phone:
            await answered(phone, times)
            await turn(phone, recording, times, "Desk answer, real recordings that are no request of ours")
    async with Phone(server.sip_port) as phone:
        await answered(phone, times)
        for index, line in enumerate(INTERRUPTIONS * 3):
            await phone.say(spoken(LONG_ANSWER))
            await phone.first_sound(monotonic())
            await asyncio.sleep(1.2 + 0.17 * index)
            spoke = len(phone.spoke)
            await phone.say(spoken(line))
            began, ended = phone.spoke[spoke], phone.spoke[-1]
            last = max((at for at in phone.sounds(began) if at < ended), default=began)
            times["Speech stops, from the interruption's first sound"].append(last - began)
            await phone.listen()
    return times


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument(
        "corpora", type=Path, nargs="?", help="adds real recordings; see docs/performance.md"
    )
    options.add_argument("--transcript", action="store_true", help="also print what the desk heard and said")
    args = options.parse_args()
    for line in [*(line for script in CALLS for line in script), *INTERRUPTIONS]:
        spoken(line)  # now, while nothing is being timed
    clips = rows(args.corpora, "requests")[:RECORDINGS] if args.corpora else []
    recordings = [recording(args.corpora / clip["file"]) for clip in clips]
    with tempfile.TemporaryDirectory() as home, serving(Path(home)) as server:
        times = asyncio.run(measure(server, recordings))
        booked = len(server.records("bookings"))
        if args.transcript:
            with closing(sqlite3.connect(Path(home, "deskbell.db"))) as store:
                print(*store.execute("SELECT speaker, text FROM turns ORDER BY rowid"), times, sep="\n")
    print("| Measure | Turns | p50 ms | p95 ms |\n|---|---|---|---|")
    for row, seconds in times.items():
        p50, p95 = 1000 * np.percentile(seconds, [50, 95])
        print(f"| {row} | {len(seconds)} | {p50:.0f} | {p95:.0f} |")
    print(f"\nBookings made: {booked} of 3")


def recording(path: Path) -> Samples:
    """Without its trailing room noise, so that the last audible packet is the caller's last sound."""
    audio = resample(np.concatenate(list(frames(path))), WHISPER_RATE, RATE)
    levels = np.sqrt((audio[: len(audio) // 160 * 160].reshape(-1, 160) ** 2).mean(axis=1))
    loud = np.flatnonzero(levels > levels.max() / 30)
    return audio[max(0, loud[0] - 10) * 160 : (loud[-1] + 1) * 160] * np.float32(0.15 / levels.max())


if __name__ == "__main__":
    main()
