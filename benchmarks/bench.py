"""Running a command against the sandbox, and what is measured of it."""

import json
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import boto3

from tests.running import COLLECTIONS, ansible_environment
from tests.support import ROOT

# Seconds that are added to each call. The second is about what IAM takes.
DELAYS = (0, 0.1)
REPEATS = 3
HEADER = "| Work | Seconds, 0 ms | Seconds, 100 ms | Calls | MB |\n|---|---|---|---|---|"

REPORTING = ["env", "ANSIBLE_CALLBACKS_ENABLED=steady.aws.report", "STEADY_AWS_REPORT=plan.json"]


class Target(NamedTuple):
    name: str
    measured: float
    bound: str
    limit: float

    @property
    def is_met(self):
        return self.measured >= self.limit if self.bound == "at least" else self.measured <= self.limit


@dataclass
class Figure:
    seconds: float
    cpu_seconds: float
    calls: int
    writes: int
    round_trips: int
    megabytes: float


class Bench:
    def __init__(self, sandbox, home):
        self.sandbox, self.home = sandbox, Path(home)
        collections = f"{COLLECTIONS}{os.pathsep}{ROOT / '.build/peer'}"
        terraform = {"CHECKPOINT_DISABLE": 1, "TF_CLI_CONFIG_FILE": os.devnull}
        self.environment = ansible_environment(sandbox, home, collections, **terraform)
        self.figures = {}
        # Further Markdown, to print after the figures.
        self.tables = []

    def client(self, service):
        keys = {"aws_access_key_id": "sandbox", "aws_secret_access_key": "dummy"}
        return boto3.client(service, "us-east-1", endpoint_url=self.sandbox.url, **keys)

    def playbook(self, tasks):
        path = self.home / f"{len(list(self.home.glob('*.json')))}.json"
        path.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
        return ["ansible-playbook", path]

    def once(self, command, delay=0, writes=False, fault=None):
        self.sandbox.heal()
        if fault:
            self.sandbox.on("cloudformation:*", fault)
        self.sandbox.latency = delay
        with (self.home / "log").open("w+") as log:
            start = time.perf_counter()
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            with subprocess.Popen(command, env=self.environment, cwd=self.home, **streams) as process:
                status, usage = os.wait4(process.pid, 0)[1:]
            seconds = time.perf_counter() - start
        if status or (self.sandbox.writes and not writes):
            raise SystemExit(
                f"{command} failed or wrote {self.sandbox.writes[:3]}:\n{(self.home / 'log').read_text()[-3000:]}"
            )
        counts = len(self.sandbox.calls), len(self.sandbox.writes), _round_trips(self.sandbox.requests)
        return Figure(seconds, usage.ru_utime + usage.ru_stime, *counts, usage.ru_maxrss / 1024)

    def measure(self, work, command, repeats=REPEATS, before=lambda: None, writes=False, fault=None):
        for delay in DELAYS:
            runs = []
            for _repeat in range(repeats):
                before()
                runs.append(self.once(command, delay, writes, fault))
            median = statistics.median_low(run.seconds for run in runs)
            self.figures[work, delay] = next(run for run in runs if run.seconds == median)
        fast, slow = (self.figures[work, delay] for delay in DELAYS)
        print(
            f"| {work} | {fast.seconds:.1f} | {slow.seconds:.1f} | {fast.calls:,} | {fast.megabytes:.0f} |", flush=True
        )

    def ratio(self, slower, faster, delay=0, of="seconds"):
        return getattr(self.figures[slower, delay], of) / getattr(self.figures[faster, delay], of)


def _round_trips(requests):
    """Return the most calls of which each began after the one before it had been answered."""
    count, free_from = 0, 0
    for arrived, answered in sorted(((one.arrived, one.answered) for one in requests), key=lambda span: span[1]):
        if arrived >= free_from:
            count, free_from = count + 1, answered
    return count
