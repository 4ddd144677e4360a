"""Writes TOML, which the standard library only reads.

Invariant: every key and every string is quoted, so no name is ever read as syntax.
"""

from typing import Any

Table = dict[str, Any]


def dumps(table: Table, path: tuple[str, ...] = ()) -> str:
    """The text of `table`, in its own order. Tables with nothing in them are left out."""
    tables = {key: value for key, value in table.items() if isinstance(value, dict)}
    lines = [f"{_quote(key)} = {_value(table[key])}\n" for key in table if key not in tables]
    if lines and path:
        lines.insert(0, f"\n[{'.'.join(map(_quote, path))}]\n")
    return "".join(lines + [dumps(inner, (*path, key)) for key, inner in tables.items()])


def _value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, str):
        return _quote(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    raise TypeError(f"TOML cannot hold {value!r}")


def _quote(text: str) -> str:
    escaped = (f"\\u{ord(it):04X}" if it in '"\\\x7f' or it < " " else it for it in text)
    return f'"{"".join(escaped)}"'
