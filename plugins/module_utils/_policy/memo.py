"""Cache the results of analyses. Many subjects often have the same change, which is then analysed only once."""

from __future__ import annotations

import copy
import hashlib
import json
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from .model.change import PolicyChange

_Answer = TypeVar("_Answer")

_MOST_ANSWERS = 1024
_answers: dict[bytes, Any] = {}
# An analysis holds the GIL anyway, so threads lose nothing by waiting for the first one's answer.
_lock = threading.Lock()


def memoized(change: PolicyChange, parameters: object, compute: Callable[[], _Answer]) -> _Answer:
    """Return a copy of what `compute` returns, and call it only for a new pair of change and parameters.

    `parameters` is JSON data with everything else that the answer depends on. The change's subject is not in the key.
    """
    sides = [
        (list(side.documents.items()), side.boundary, side.unread, side.request_values)
        for side in (change.before, change.after)
    ]
    how = [change.kind, change.partial, change.owner, change.is_of_lasting_principal, sorted(change.private_values)]
    inputs = json.dumps([parameters, how, sides])
    key = hashlib.sha256(inputs.encode()).digest()
    with _lock:
        if key not in _answers:
            if len(_answers) >= _MOST_ANSWERS:
                _answers.clear()
            _answers[key] = compute()
        answer: _Answer = copy.deepcopy(_answers[key])
    return answer
