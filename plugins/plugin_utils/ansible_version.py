"""Whether ansible-core is new enough. Ansible itself only warns of that."""

from __future__ import annotations

from ansible.release import __version__

IS_TOO_OLD = tuple(map(int, __version__.split(".")[:2])) < (2, 19)
ADVICE = f"steady.aws needs ansible-core 2.19 or later, and this is {__version__}."
