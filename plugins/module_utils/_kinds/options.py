"""Options that several kinds have. Their documentation is in doc_fragments."""

from __future__ import annotations

from .._values.inputs import Spec

STATE: Spec = {"state": {"type": "str", "choices": ["present", "absent"], "default": "present"}}

TAGS: Spec = {
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
    "purge_tags": {"type": "bool", "default": True},
}

WAIT: Spec = {
    "wait": {"type": "bool", "default": True},
    "wait_timeout": {"type": "int", "default": 120},
    "settle_time": {"type": "int", "default": 0},
}
