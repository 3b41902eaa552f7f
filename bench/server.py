"""Runs `deskbell serve` as users do, on free loopback ports. Tests use it too."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DESKBELL = [sys.executable, "-m", "deskbell"]


@dataclass(frozen=True)
class Server:
    home: Path
    url: str
    sip_port: int
    process: subprocess.Popen[str]

    def records(self, kind: str) -> Any:
        return json.loads(subprocess.check_output([*DESKBELL, kind, "--json", "--home", self.home]))

    def log(self) -> str:
        return (self.home / "serve.log").read_text()


@contextmanager
def serving(home: Path) -> Iterator[Server]:
    command = [*DESKBELL, "serve", "--home", str(home), "--port", "0", "--sip-port", "0"]
    with (
        (home / "serve.log").open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            assert process.stdout
            banner = "".join(process.stdout.readline() for _ in range(4))
            if not (found := re.search(r"(http://\S+)\s+SIP\s+\S+:(\d+)", banner)):
                raise RuntimeError(f"The server did not start: {(home / 'serve.log').read_text()}")
            yield Server(home, found[1], int(found[2]), process)
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()
