"""Turns the name of a Whisper model into a folder that CTranslate2 can load."""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from faster_whisper.utils import download_model
from platformdirs import user_cache_path

from assets import hub
from policy.problem import Problem
from voice.whisper_convert import convert


def whisper_folder(name: str) -> Path:
    """`name` is a folder or a hub repository in either format, or one of faster-whisper's short names."""
    folder = Path(name).expanduser()
    if (folder / "model.bin").is_file():
        return folder
    if (weights := folder / "model.safetensors").is_file():
        return _converted(f"{weights.resolve()} {weights.stat().st_mtime_ns}", folder.joinpath)
    if folder.is_dir() or name.startswith(("/", ".", "~")):
        raise Problem(f"{folder} holds no model.bin or model.safetensors: point voice.whisper at a Whisper.")
    if name.startswith("openai/") or hub.cached(name, "model.safetensors"):
        return _converted(name, partial(hub.fetch, name))
    with suppress(OSError, ValueError):
        if ((folder := Path(download_model(name, local_files_only=True))) / "model.bin").is_file():
            return folder
    try:
        folder = Path(download_model(name))
    except Exception as error:  # as in hub.fetch
        raise hub.DownloadFailed(
            f"Could not download the Whisper model {name} ({type(error).__name__}): "
            "check voice.whisper and the network, then run the command again."
        ) from error
    return folder if (folder / "model.bin").is_file() else _converted(name, partial(hub.fetch, name))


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
