"""What a deployment's templates give cause to warn of."""

from __future__ import annotations

from collections.abc import Iterator

from .packaging.code import unbuilt_code
from .read.state import StackState
from .spec import StackSpec
from .template.resolve import walk_stacks


def template_warnings(state: StackState, spec: StackSpec) -> Iterator[str]:
    """Yield the lint's findings, and a warning for code that is packaged without having been built."""
    templates = {prefix: resolved for prefix, resolved in walk_stacks(state.wanted) if resolved}
    for prefix, resolved in templates.items():
        for name, method in unbuilt_code(resolved):
            yield (
                f"{prefix}{name} of {spec.title} has the BuildMethod {method}, which is not run. Its files are "
                "packaged as they are. Build them in an earlier task, and then set SkipBuild: true beside it."
            )
    if any("Statement" in resolved.template.text for resolved in templates.values()):
        # Imported here: a module is compiled anew for each task, and many templates hold no policy.
        from .access.lint import policy_warnings

        yield from policy_warnings(state, spec)
