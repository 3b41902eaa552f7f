"""Finds the outside programs that some tests talk to, and makes the sound that they send."""

import os
import shutil
import socket
import sqlite3
import subprocess
import wave
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from bench.caller import spoken
from bench.server import DESKBELL
from voice.audio import to_pcm


def program(name, package):
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs Debian's package {package}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def silence(seconds, rate=8000):
    return np.zeros(int(seconds * rate), np.float32)


def write_wav(path, samples, rate=8000):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(to_pcm(samples))
    return path


def booking_wav(path, request, name, rate):
    """A caller who cannot hear, and so leaves time for each reply."""
    turns = [
        (request, 5),
        (f"My name is {name}.", 4.5),
        ("Two oh two, five five five, oh one four seven.", 15),
        ("Yes.", 20),
    ]
    parts = [part for text, wait in turns for part in (spoken(text, rate), silence(wait, rate))]
    return write_wav(path, np.concatenate([silence(6.5, rate), *parts]), rate)


def transcript(home, caller=None):
    """Of one caller, or of everyone: (speaker, text) in order."""
    query = """SELECT speaker, text FROM turns JOIN conversations ON id = conversation
               WHERE ?1 IS NULL OR caller = ?1 ORDER BY started, position"""
    with closing(sqlite3.connect(home / "deskbell.db")) as store:
        return store.execute(query, (caller,)).fetchall()


def deskbell(home, command, *arguments, lines=(), env=None):
    return subprocess.run(
        [*DESKBELL, command, "--home", home, *map(str, arguments)],
        input="".join(f"{line}\n" for line in lines),
        env={key: value for key, value in os.environ.items() if "TELEMETRY" not in key} | (env or {}),
        capture_output=True,
        text=True,
    )
