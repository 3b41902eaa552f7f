"""Turns the name of a Whisper model into a folder that CTranslate2 can load."""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from faster_whisper.utils import _MODELS as SHORT_NAMES
from platformdirs import user_cache_path

from assets import hub
from policy.problem import Problem
from voice.whisper_convert import convert

BESIDE_THE_MODEL = (
    "config.json",
    "preprocessor_config.json",
    "tokenizer.json",
    "vocabulary.json",
    "vocabulary.txt",
)


def whisper_folder(name: str) -> Path:
    """`name` is a folder or a hub repository in either format, or one of faster-whisper's short names."""
    folder = Path(name).expanduser()
    if (folder / "model.bin").is_file():
        return folder
    if (weights := folder / "model.safetensors").is_file():
        return _converted(f"{weights.resolve()} {weights.stat().st_mtime_ns}", folder.joinpath)
    if folder.is_dir() or name.startswith(("/", ".", "~")):
        raise Problem(f"{folder} holds no model.bin or model.safetensors: point voice.whisper at a Whisper.")
    repo = SHORT_NAMES.get(name, name)
    if model := hub.cached(repo, "model.bin"):
        return model.parent
    if hub.cached(repo, "model.safetensors") or not hub.offers(repo, "model.bin"):
        return _converted(repo, partial(hub.fetch, repo))
    for filename in BESIDE_THE_MODEL:
        if hub.offers(repo, filename):
            hub.fetch(repo, filename)
    return hub.fetch(repo, "model.bin").parent  # last, so that finding it means that the rest is there


def _converted(key: str, source: Callable[[str], Path]) -> Path:
    cache = user_cache_path("deskbell", ensure_exists=True)
    target = cache / f"whisper-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    if not target.is_dir():
        # Built aside and renamed, so that a crash or a second process never leaves half a model.
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            (built := Path(scratch, "model")).mkdir()
            try:
                convert(source, built)
            except (KeyError, OSError) as error:
                raise Problem(f"Could not convert {key} ({error}): is it a whole Whisper model?") from error
            with suppress(OSError):  # the other process won
                built.rename(target)
    return target
