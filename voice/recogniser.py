"""Whisper, loaded once for all calls, and several times faster on short turns.

Whisper pads its input to 30 s, and encoding that padding is most of its time. We encode the speech
and a little silence, and append the stored encoding of the rest. Now and then this sends the decoder
into a loop, so each result is checked, and a bad one is done again with the full window.
"""

import asyncio
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import exp
from pathlib import Path
from threading import Event
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer

from policy.problem import Problem
from voice.audio import Samples, resample
from voice.utterance import Speech

RATE = 16_000
WINDOW_S = 30
SAMPLES_PER_POSITION = 320
SILENCE_S = 1.0
LEAST_WINDOW_S = 3.0  # a single word needs more silence after it
PEAK = 0.25  # the same loudness every time, so that the stored silence matches

SPARE_TOKENS, TOKENS_PER_S = 8, 10  # dictated digits, at two tokens each, are the fastest speech
DOUBTFUL = -1.2  # mean log probability
DOUBTFUL_FROM_WORDS = 3  # single words score as low when they are right
# A few tokens cost little to search, and have no neighbours to correct them.
BEAMS, ONE_WORD_S = 3, 1.6
_LOOP = re.compile(r"\b([^\W\d_]{2}.{0,60}?)(?:\W+\1\b){2,}|\b(\d[\d\W]{0,8}?)(?:\W+\2\b){7,}", re.IGNORECASE)
# Left free to, Whisper writes "(dog barks)" or "[Music]" for a noise instead of inventing words.
_NOISE = re.compile(r"\([^\d)]*(?:\)|$)|\[[^]]*(?:]|$)|\*[^*]*(?:\*|$)|[♪♫][^♪♫]*[♪♫]?|>>")
NO_SPEECH = 0.75
# A sneeze can pass for "bye". Less is forgiven if the VAD doubted it too, or if it is long and unlikely.
NO_SPEECH_IF_SUSPECT, FAINT, UNLIKELY = 0.45, 0.85, -1.0


@dataclass(frozen=True)
class _Attempt:
    words: str
    confidence: float
    no_speech: float
    ran_away: bool


class Recogniser:
    def __init__(self, folder: Path, language: str, device: str = "auto", threads: int = 2) -> None:
        try:
            self._load(folder, language, device, threads)
        except (RuntimeError, ValueError, OSError) as error:
            raise Problem(
                f"Could not run Whisper from {folder} ({error}): "
                'check voice.whisper, or set voice.device = "cpu" if CUDA\'s libraries are missing.'
            ) from error
        self._worker = ThreadPoolExecutor(1, "whisper")

    def _load(self, folder: Path, language: str, device: str, threads: int) -> None:
        whisper = WhisperModel(str(folder), device=device, compute_type="int8", cpu_threads=threads)
        self._model, self._features = whisper.model, whisper.feature_extractor
        self._tokens = Tokenizer(whisper.hf_tokenizer, self._model.is_multilingual, "transcribe", language)
        self.device: str = self._model.device
        # Silence is scaled by the loudest sound in its window, so this one opens with a beep.
        beep = np.sin(np.arange(3200) / 10) * np.hanning(3200) * PEAK / 2
        self._silence = self._encode(beep.astype(np.float32), WINDOW_S)

    async def recognise(self, speech: Speech, hints: Sequence[str] = ()) -> str:
        stale = Event()
        try:
            return await asyncio.wrap_future(self._worker.submit(self.recognise_now, speech, hints, stale))
        finally:
            stale.set()  # if we were cancelled, the worker stops at its next step

    def recognise_now(self, speech: Speech, hints: Sequence[str] = (), stale: Event | None = None) -> str:
        audio = resample(speech.samples, speech.rate, RATE)
        audio = audio * np.float32(PEAK / max(float(np.abs(audio).max()), 1e-4))
        seconds = len(audio) / RATE
        attempts = []
        for window in (min(max(seconds + SILENCE_S, LEAST_WINDOW_S), WINDOW_S), WINDOW_S):
            if stale and stale.is_set():
                return ""
            encoded = self._encode(audio, window)
            if stale and stale.is_set():
                return ""
            attempts.append(attempt := self._decode(encoded, seconds, hints))
            suspect = speech.confidence < FAINT or (seconds > ONE_WORD_S and attempt.confidence < UNLIKELY)
            if attempt.no_speech > (NO_SPEECH_IF_SUSPECT if suspect else NO_SPEECH) or not any(
                map(str.isalnum, attempt.words)
            ):
                return ""
            doubtful = attempt.confidence < DOUBTFUL and len(attempt.words.split()) >= DOUBTFUL_FROM_WORDS
            if not (attempt.ran_away or doubtful):
                return attempt.words
        best = max(attempts, key=lambda each: len(set(each.words.split())) * exp(each.confidence))
        return _LOOP.sub(r"\1\2", best.words)

    def _encode(self, audio: Samples, window_s: float) -> Any:
        length = int(window_s * RATE) // SAMPLES_PER_POSITION * SAMPLES_PER_POSITION
        features = self._features(np.pad(audio[:length], (0, max(0, length - len(audio)))), padding=0)
        batch = ctranslate2.StorageView.from_array(np.ascontiguousarray(features[None], np.float32))
        return np.array(self._model.encode(batch, to_cpu=True).to(ctranslate2.DataType.float32))

    def _decode(self, encoded: Any, seconds: float, hints: Sequence[str]) -> _Attempt:
        whole = np.concatenate([encoded, self._silence[:, encoded.shape[1] :]], axis=1)
        tokens = self._tokens
        context = [tokens.sot_prev, *tokens.encode(f" {', '.join(hints)}.")[:48]] if hints else []
        prompt = [*context, *tokens.sot_sequence, tokens.no_timestamps]
        most = min(int(SPARE_TOKENS + TOKENS_PER_S * seconds), 224)
        (result,) = self._model.generate(
            ctranslate2.StorageView.from_array(whole),
            [prompt],
            beam_size=BEAMS if seconds <= ONE_WORD_S else 1,
            max_length=max(2 * most, most + len(prompt)),  # it writes at most half of this
            suppress_tokens=[],
            return_scores=True,
            return_no_speech_prob=True,
        )
        ids = result.sequences_ids[0]
        text = tokens.decode(ids)
        confidence = result.scores[0] * len(ids) / (len(ids) + 1)
        words = " ".join(_NOISE.sub(" ", text).split()).strip("- ")
        return _Attempt(
            words, confidence, result.no_speech_prob, len(ids) >= most or bool(_LOOP.search(text))
        )
