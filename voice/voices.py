"""Piper's voices, one for each agent, loaded once for all calls."""

import asyncio
import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from piper import PiperConfig, PiperVoice, SynthesisConfig
from platformdirs import user_cache_path
from tqdm import tqdm

from assets import hub
from brain.contract import Phrase
from policy.problem import Problem
from voice.audio import Samples, from_pcm, resample, to_pcm

REPO = "rhasspy/piper-voices"
RECENT_PHRASES = 300
# Piper starts and ends each phrase with a silence of its own choosing; we cut those and add ours.
AUDIBLE = 0.015
MARGIN_S = (0.01, 0.04)
PAUSE_S = {".": 0.22, "?": 0.22, "!": 0.22, ",": 0.1}
# A little less variation than Piper's default, which now and then swallows a syllable.
STYLE = SynthesisConfig(volume=0.7, noise_scale=0.5, noise_w_scale=0.5)

Key = tuple[str, str]  # the agent, and the words


def voice_file(name: str) -> Path:
    """`name` is the path of a model, or a name like en_US-john-medium."""
    if name.endswith(".onnx"):
        path = Path(name).expanduser()
        if not (path.is_file() and Path(f"{path}.json").is_file()):
            raise Problem(f"The voice {path} needs that file and {path.name}.json beside it.")
        return path
    if not (parts := re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", name)):
        raise Problem(
            f'"{name}" is not a Piper voice: use a name like "en_US-john-medium", or an .onnx file.'
        )
    filename = f"{parts[2]}/{parts[1]}/{parts[3]}/{parts[4]}/{name}.onnx"
    hub.fetch(REPO, f"{filename}.json")
    return hub.fetch(REPO, filename)


def load_voice(path: Path, threads: int) -> PiperVoice:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = False  # it would keep the longest sentence's memory for good
    # Otherwise its threads spin after each phrase, on the cores that Whisper needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    usable = [each for each in onnxruntime.get_available_providers() if each.startswith(("CUDA", "CPU"))]
    try:
        config = PiperConfig.from_dict(json.loads(Path(f"{path}.json").read_bytes()))
        return PiperVoice(onnxruntime.InferenceSession(path, options, providers=usable), config)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise Problem(
            f"{path} is not a usable Piper voice ({type(error).__name__}): fetch it again."
        ) from error


def synthesise(voice: PiperVoice, words: str) -> Samples:
    chunks = [chunk.audio_float_array for chunk in voice.synthesize(words, STYLE)]
    audio = np.concatenate([np.zeros(0, np.float32), *chunks])
    loud = np.flatnonzero(np.abs(audio) > AUDIBLE)
    before, after = (int(seconds * voice.config.sample_rate) for seconds in MARGIN_S)
    return audio[max(0, loud[0] - before) : loud[-1] + after] if len(loud) else audio


class Voices:
    def __init__(self, files: Mapping[str, Path], threads: int = 2) -> None:
        loaded = {path: load_voice(path, threads) for path in set(files.values())}
        self._files = files
        self._voices = {agent: loaded[path] for agent, path in files.items()}
        self._fixed: dict[Key, bytes] = {}
        self._recent: dict[Key, bytes] = {}
        self._worker = ThreadPoolExecutor(1, "piper")

    def prepare(self, phrases: Iterable[Phrase]) -> None:
        """Synthesises these ahead. They hold nothing of any caller's, so they are kept on disk."""
        folder = user_cache_path("deskbell") / "phrases"
        folder.mkdir(parents=True, exist_ok=True)
        paths = {key: folder / self._filename(key) for key in map(_key, phrases)}
        if missing := [key for key, path in paths.items() if not path.exists()]:
            for agent, words in tqdm(missing, "Preparing the voices", unit="phrase"):
                partial = paths[agent, words].with_suffix(f".{os.getpid()}")
                partial.write_bytes(to_pcm(synthesise(self._voices[agent], words)))
                partial.replace(paths[agent, words])
        self._fixed = {key: path.read_bytes() for key, path in paths.items()}
        for voice in self._voices.values():
            synthesise(voice, "1.")  # the first run is slow

    async def audio(self, phrase: Phrase, rate: int) -> Samples:
        key = _key(phrase)
        pcm = self._fixed.get(key) or self._recent.get(key)
        if pcm is None:
            pcm = await asyncio.wrap_future(self._worker.submit(self._render, key))
        audio = resample(from_pcm(pcm), self._voices[phrase.agent].config.sample_rate, rate)
        return np.pad(audio, (0, int(rate * PAUSE_S.get(phrase.text[-1:], 0))))

    def _render(self, key: Key) -> bytes:
        # A draft may have made it while this waited its turn.
        if key not in self._recent:
            self._recent[key] = to_pcm(synthesise(self._voices[key[0]], key[1]))
            if len(self._recent) > RECENT_PHRASES:
                del self._recent[next(iter(self._recent))]
        return self._recent[key]

    def _filename(self, key: Key) -> str:
        model = self._files[key[0]].resolve()
        identity = (str(model), model.stat().st_mtime_ns, STYLE, AUDIBLE, MARGIN_S, key[1])
        return hashlib.sha256(repr(identity).encode()).hexdigest()[:24]


def _key(phrase: Phrase) -> Key:
    # Without a comma, Piper would let its voice fall in the middle of the sentence.
    return phrase.agent, phrase.spoken if phrase.text[-1:] in PAUSE_S else f"{phrase.spoken},"
