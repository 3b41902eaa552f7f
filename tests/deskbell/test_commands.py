"""Each command, as a process."""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from bench.caller import spoken
from bench.server import DESKBELL
from tests.peers import deskbell, free_port, silence, write_wav
from voice.whisper_files import whisper_folder

NOW = "2027-03-01T08:00"
WHOLE = "A cleaning on Tuesday at 10 for Jane Doe, 202 555 0147"


def one_sentence(result, *words):
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert all(word in line for word in words), line


def test_chat_books_and_takes_a_message_that_the_lists_then_show(tmp_path):
    lines = [
        f"\ufeff{WHOLE}\r",
        "yes",
        "",
        "please tell the doctor I'm running late \x1b[2J",
        "yes",
        "bye",
        "unread",
    ]
    chat = deskbell(tmp_path, "chat", "--json", "--now", NOW, lines=lines)
    replies = [json.loads(line) for line in chat.stdout.splitlines()]
    assert [each["ended"] for each in replies] == [False] * 6 + [True]
    assert {key: replies[1][key] for key in ("agent", "by", "expects")} == {
        "agent": "reception",
        "by": "desk",
        "expects": "yes_no",
    }
    [booking] = json.loads(deskbell(tmp_path, "bookings", "--json").stdout)
    wanted = {
        "start": "2027-03-02T10:00:00-05:00",
        "service": "cleaning",
        "name": "Jane Doe",
        "phone": "+12025550147",
        "status": "booked",
    }
    assert booking.items() >= wanted.items()
    [message] = json.loads(deskbell(tmp_path, "messages", "--json").stdout)
    assert (message["name"], message["phone"], message["urgent"]) == ("Jane Doe", "+12025550147", False)
    assert "Tue 2027-03-02 10:00  booked" in deskbell(tmp_path, "bookings").stdout
    assert "running late  [2J" in deskbell(tmp_path, "messages").stdout


def test_what_the_caller_was_told_survives_a_kill(tmp_path):
    command = [*DESKBELL, "chat", "--json", "--home", tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as chat:
        chat.stdout.readline()
        for line in (WHOLE, "yes"):
            print(line, file=chat.stdin, flush=True)
            reply = chat.stdout.readline()
        chat.kill()
    assert "You're booked" in reply
    assert len(json.loads(deskbell(tmp_path, "bookings", "--json").stdout)) == 1


def test_several_commands_can_open_a_new_home_at_once(tmp_path):
    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda _: deskbell(tmp_path / "new", "bookings", "--json"), range(6))
    assert {(each.stdout, each.stderr) for each in results} == {("[]\n", "")}


def test_explain_gives_a_line_for_each_line(tmp_path):
    sentences = [
        {"text": WHOLE, "now": NOW},
        {"text": "nope", "expects": "yes_no"},
        {"txt": 1},
        {"text": "he can't breathe"},
    ]
    result = deskbell(tmp_path, "explain", lines=map(json.dumps, sentences))
    booking, answer, bad, danger = map(json.loads, result.stdout.splitlines())
    wanted = {
        "intent": "book",
        "date": "2027-03-02",
        "time": "10:00",
        "name": "Jane Doe",
        "phone": "+12025550147",
        "urgent": False,
    }
    assert booking.items() >= wanted.items()
    assert (answer["answer"], danger["urgent"], result.returncode) == ("no", True, 1)
    assert bad["error"].startswith("line 3: text")


def test_transcribe_keeps_a_line_for_each_file(tmp_path):
    (tmp_path / "broken.wav").write_text("not audio")
    files = [
        write_wav(tmp_path / "quiet.wav", silence(1)),
        tmp_path / "broken.wav",
        write_wav(tmp_path / "yes.wav", spoken("Yes.")),
    ]
    result = deskbell(tmp_path, "transcribe", *files)
    assert result.stdout.lower().replace(".", "") == "\n\nyes\n"
    one_sentence(result, "broken.wav")


def test_init_writes_a_home_that_doctor_passes_and_overwrites_nothing(tmp_path):
    assert deskbell(tmp_path, "init").returncode == 0
    settings = tmp_path / "deskbell.toml"
    edited = settings.read_text().replace("8080", "0").replace("5060", "0")
    settings.write_text(edited)
    one_sentence(deskbell(tmp_path, "init"), "already exists")
    assert settings.read_text() == edited
    assert deskbell(tmp_path, "doctor").returncode == 0
    (tmp_path / "knowledge" / "prices.txt").write_bytes("£5".encode("cp1252"))
    result = deskbell(tmp_path, "doctor")
    assert result.returncode == 1
    assert "save it as UTF-8" in result.stdout


@pytest.mark.parametrize(
    ("busy", "other", "kind"),
    [("--port", "--sip-port", socket.SOCK_STREAM), ("--sip-port", "--port", socket.SOCK_DGRAM)],
)
def test_a_busy_port(tmp_path, busy, other, kind):
    with socket.socket(type=kind) as holder:
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        one_sentence(deskbell(tmp_path, "serve", busy, port, other, 0), f"{port}", "in use", busy)


def test_without_the_network_it_works_once_the_models_are_here_and_says_so_if_not(tmp_path, server):
    unreachable = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    (tmp_path / "deskbell.toml").write_text("web.port = 0\nsip.port = 0")
    assert deskbell(tmp_path, "doctor", env=unreachable).returncode == 0
    result = deskbell(tmp_path, "chat", env=unreachable | {"HF_HUB_CACHE": str(tmp_path / "empty")})
    one_sentence(result, "Could not download", "network")


class Hub(SimpleHTTPRequestHandler):
    """Serves one folder as any repository, with the headers that the hub's client goes by."""

    def translate_path(self, path):
        return super().translate_path(path.rpartition("/")[2])

    def send_response(self, code, message=None):
        super().send_response(code, message)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", sha256(self.path.encode()).hexdigest()[:40])
        if code == 404:
            self.send_header("X-Error-Code", "EntryNotFound")


def test_a_faster_whisper_model_is_fetched_by_its_short_name_and_nothing_is_reported_home(tmp_path):
    (tmp_path / "deskbell.toml").write_text('voice.whisper = "tiny"')
    clip, cache = write_wav(tmp_path / "clip.wav", spoken("Thank you very much.")), tmp_path / "cache"
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Hub, directory=whisper_folder("openai/whisper-tiny"))
    ) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HUB_CACHE": str(cache / "hub"),
            "XDG_CACHE_HOME": str(cache),
        }
        online = deskbell(tmp_path, "transcribe", clip, env=env)
        hub.shutdown()
    assert "thank you" in online.stdout.lower(), online.stderr
    assert deskbell(tmp_path, "transcribe", clip, env=env).stdout == online.stdout
    assert not (cache / "Microsoft").exists()  # where ONNX Runtime's telemetry keeps its device ID
