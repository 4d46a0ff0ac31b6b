"""One file of the journal: values in the order of their arrival, each filed under a key."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..._values import json_lines

_Value = TypeVar("_Value")


class Log(Generic[_Value]):
    """Reads each line once, and parses it only when its key is asked for. Nobody may change what it returns."""

    def __init__(self, path: Path, parse: Callable[[Any], _Value]) -> None:
        self._path, self._parse = path, parse
        self._bytes_read = 0
        self._unparsed: dict[str, list[str]] = {}
        self._parsed: dict[str, list[_Value]] = {}
        self._lock = threading.Lock()

    def append(self, keyed: Iterable[tuple[str, object]]) -> None:
        # JSON has no tab of its own.
        json_lines.append_lines(self._path, (f"{json.dumps(key)}\t{json.dumps(value)}" for key, value in keyed))

    def under(self, key: str) -> list[_Value]:
        """Return the values of one key, oldest first."""
        with self._lock:
            self._read_new_lines()
            return list(self._values(json.dumps(key)))

    def count(self, key: str) -> int:
        """Return how many values a key has, without parsing them."""
        with self._lock:
            self._read_new_lines()
            return sum(len(values.get(json.dumps(key), ())) for values in (self._parsed, self._unparsed))

    def everything(self) -> list[_Value]:
        """Return all values. Those of each key are oldest first."""
        with self._lock:
            self._read_new_lines()
            for key in list(self._unparsed):
                self._values(key)
            return [value for values in self._parsed.values() for value in values]

    def _values(self, key: str) -> list[_Value]:
        if key in self._unparsed:
            self._parsed.setdefault(key, []).extend(self._parse(json.loads(one)) for one in self._unparsed.pop(key))
        return self._parsed.get(key, [])

    def _read_new_lines(self) -> None:
        for line in json_lines.read_lines(self._path, self._bytes_read):
            key, _tab, text = line.partition("\t")
            self._unparsed.setdefault(key, []).append(text)
            self._bytes_read += len(line)
