"""Data that ships with Deskbell (pages, language packs, the sample practice) or is fetched for it."""

from pathlib import Path

ASSETS = Path(__file__).parent
