"""Lends Blender's main thread to a render.

With a window open, F12 renders on a thread of its own, where operators must not be called.
"""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait

import bpy

from .messages import Cancelled

_POLL_SECONDS = 0.1
_tasks: queue.SimpleQueue[tuple[Callable[[], None], Future[None]]] = queue.SimpleQueue()


def call(task: Callable[[], None], is_cancelled: Callable[[], bool]) -> None:
    """Runs `task` on the main thread, and raises what it raises."""
    if threading.current_thread() is threading.main_thread():
        return task()
    outcome: Future[None] = Future()
    _tasks.put((task, outcome))
    while not wait([outcome], _POLL_SECONDS).done:
        # When Blender quits, its main thread waits for the render and serves nothing.
        if is_cancelled() and outcome.cancel():
            raise Cancelled
    return outcome.result()


def serve() -> float:
    """Runs the tasks that are waiting. As a timer, it returns the time until its next call."""
    while not _tasks.empty():
        task, outcome = _tasks.get()
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(task())
            except Exception as error:
                outcome.set_exception(error)
    return _POLL_SECONDS


def register() -> None:
    bpy.app.timers.register(serve, persistent=True)


def unregister() -> None:
    bpy.app.timers.unregister(serve)
