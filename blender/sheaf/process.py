"""Runs Sheaf, and follows its log.

Invariant: the process has ended by the time that `run` returns or raises.
"""

import json
import queue
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable
from typing import Any

from .messages import Cancelled, Failure

Event = dict[str, Any]

_POLL_SECONDS = 0.1
# How long it has to end by itself, once it has been asked to.
_GRACE_SECONDS = 5
_LAST_WORDS = 2000


def run(
    command: list[str], on_event: Callable[[Event], None], is_cancelled: Callable[[], bool]
) -> None:
    """Passes on each event of `--log json` but errors, which become the `Failure`."""
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                [*command, "--log", "json"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        except OSError as error:
            raise Failure(f"{command[0]} cannot be run: {error.strerror}") from error
        with process:
            try:
                errors = _follow(process.stdout or (), on_event, is_cancelled)
                process.wait()
            finally:
                _stop(process)
        if process.returncode != 0:
            log.seek(0)
            said = "\n".join(errors) or log.read().decode(errors="replace")[-_LAST_WORDS:].strip()
            raise Failure(f"Sheaf failed with status {process.returncode}: {said}")


def _follow(
    output: Iterable[bytes], on_event: Callable[[Event], None], is_cancelled: Callable[[], bool]
) -> list[str]:
    # A pipe cannot be read with a timeout on every system, so a thread waits on it.
    lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def read() -> None:
        for line in output:
            lines.put(line)
        lines.put(None)

    threading.Thread(target=read, daemon=True).start()
    errors: list[str] = []
    while not is_cancelled():
        try:
            line = lines.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            continue
        if line is None:
            return errors
        event = _parse(line)
        if event["event"] == "error":
            errors.append(event["message"])
        else:
            on_event(event)
    raise Cancelled


def _parse(line: bytes) -> Event:
    """Anything that is no event, as from a script around Sheaf, is a warning."""
    try:
        event = json.loads(line)
    except ValueError:
        event = None
    if isinstance(event, dict) and "event" in event:
        return event
    return {"event": "warning", "message": line.decode(errors="replace").strip()}


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
