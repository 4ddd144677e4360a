"""The ways in which a render speaks to its user."""

from collections.abc import Callable

Warn = Callable[[str], None]


class Failure(Exception):
    """The frame cannot be rendered, for a reason that the user can act on."""


class Cancelled(Exception):
    """The user has stopped the render."""
