"""Data that ships with Deskbell (pages, language packs, the sample practice) or is fetched for it."""

import os
from pathlib import Path

ASSETS = Path(__file__).parent

# Both libraries report to their makers unless told not to, and read this only when first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
