"""Reads the sets of real speech and text that the benchmarks measure on. They are not in this repository."""

import argparse
import json
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def parser(description: str | None) -> argparse.ArgumentParser:
    found = argparse.ArgumentParser(description=description)
    found.add_argument("corpora", type=Path, help="the folder of sets; see docs/performance.md")
    return found


def rows(folder: Path, name: str) -> list[Row]:
    return [json.loads(line) for line in (folder / f"{name}.jsonl").read_text("utf-8").splitlines()]
