"""Fetches and loads the speech models that the settings name."""

from typing import TYPE_CHECKING

from deskbell.settings import Settings
from voice.recogniser import Recogniser
from voice.whisper_files import whisper_folder

if TYPE_CHECKING:
    from voice.voices import Voices


def load_recogniser(settings: Settings) -> Recogniser:
    voice = settings.voice
    return Recogniser(whisper_folder(voice.whisper), settings.practice.language, voice.device, voice.threads)


def load_voices(settings: Settings) -> "Voices":
    from voice.voices import Voices, voice_file

    files = {name: voice_file(agent.voice) for name, agent in settings.practice.agents.items()}
    return Voices(files, settings.voice.threads)
