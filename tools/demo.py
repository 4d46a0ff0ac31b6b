"""Run an example against the sandbox three times, and show the calls that each pass makes."""

import itertools
import tempfile

from tests.running import ansible_environment, output_of
from tests.sandbox.server import READ_ONLY_KEY, Sandbox
from tests.support import ROOT

PASSES = (
    ("Create a role, and at once a stack that uses it. New roles are unusable for 4 s.", "sandbox", ()),
    ("Run again, with every write denied.", READ_ONLY_KEY, ()),
    ("Preview a change.", READ_ONLY_KEY, ("--check", "--diff", "-e", "team=payments queue_timeout=60")),
)


def summary(requests):
    labels = (r.action + (" (refused)" if r.is_write and not r.took_effect else "") for r in requests)
    runs = [(label, len(list(run))) for label, run in itertools.groupby(labels)]
    return ", ".join(label if count == 1 else f"{count} x {label}" for label, count in runs) or "none"


def main():
    with Sandbox() as sandbox, tempfile.TemporaryDirectory() as home:
        sandbox.realism.propagation_delay = 4
        for number, (title, key, arguments) in enumerate(PASSES, 1):
            print(f"\n=== Pass {number}. {title}", flush=True)
            sandbox.heal()
            environment = ansible_environment(sandbox, home, AWS_ACCESS_KEY_ID=key)
            print(
                output_of("ansible-playbook", ROOT / "examples/role_and_stack.yml", *arguments, env=environment), end=""
            )
            print("Reads: ", summary(request for request in sandbox.requests if not request.is_write))
            print("Writes:", summary(request for request in sandbox.requests if request.is_write))


if __name__ == "__main__":
    main()
