"""Run the unit tests against each mutant, and fail if they kill too few.

`mutmut run` has pytest collect anew for each of thousands of mutants. This collects once, and forks.
"""

import collections
import gc
import importlib
import itertools
import multiprocessing
import os
import resource
import signal
import sys
import time
import traceback

import coverage
import pytest
from _pytest.runner import runtestprotocol

from tests.support import ROOT
from tools.mutants import PACKAGE, SOURCES, UnimportableError, files, mutants_of

LEAST_KILLED = 0.9
SURVIVORS = ROOT / ".build/survivors.txt"
MOST_MEMORY = 2 << 30
PYTEST = ["tests/unit", "-qqs", "--tb=native", "--assert=plain", "-o", "addopts=--import-mode=importlib"]
WITHOUT_PLUGINS = ["--disable-plugin-autoload", "-p", "no:logging"]
KILLED, BROKEN = 1, 2

# The workers inherit these.
mutants = []
tests = []
seconds = []
tests_by_line = {}
latest_kill = {}


def passes(test):
    return not any(report.failed for report in runtestprotocol(test, log=False))


def forget():
    """A cached answer would hide the code that gave it."""
    importlib.import_module(f"{PACKAGE}._policy.memo")._answers.clear()
    for name, module in list(sys.modules.items()):
        if name.startswith(PACKAGE):
            for value in vars(module).values():
                if hasattr(value, "cache_clear"):
                    value.cache_clear()


def trace(chosen):
    """Note which tests run each line, and how long each takes."""
    tracer = coverage.Coverage(data_file=None, config_file=False, include=[str(SOURCES / file) for file in chosen])
    with tracer.collect():
        for index, test in enumerate(tests):
            tracer.switch_context(str(index))
            start = time.process_time()
            if not passes(test):
                pytest.exit(f"{test.nodeid} fails without a mutant.")
            seconds.append(time.process_time() - start)
            forget()
    for file in chosen:
        for line, contexts in tracer.get_data().contexts_by_lineno(str(SOURCES / file)).items():
            tests_by_line[file, line] = set(map(int, contexts))


def survives(number):
    """Neighbours tend to die of the same test, so the latest killers go first, and then the quickest tests."""
    mutant, running = mutants[number], multiprocessing.RawValue("i")
    reaching = set().union(*(tests_by_line.get((mutant.file, line), ()) for line in mutant.reach))
    if not is_killed(mutant, sorted(reaching, key=lambda i: (-latest_kill.get(i, -1), seconds[i])), running):
        return True
    latest_kill[running.value] = number
    return False


def is_killed(mutant, order, running):
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status not in (0, KILLED, -signal.SIGPROF):
            raise RuntimeError(f"Status {status} from {mutant}")
        return status != 0
    try:
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
        mutant.install()
        for index in order:
            running.value = index
            # Processor time, so that a busy machine kills no mutant.
            signal.setitimer(signal.ITIMER_PROF, 0.5 + 5 * seconds[index])
            if not passes(tests[index]):
                os._exit(KILLED)
        os._exit(0)
    except (MemoryError, UnimportableError):
        os._exit(KILLED)
    except BaseException:
        traceback.print_exc()
        os._exit(BROKEN)


def row(name, survived, total):
    return f"{name:32}{total - survived:6} /{total:5}{(total - survived) / total:8.1%}"


def count_survivors(totals):
    survived = 0
    # Otherwise each fork's first collection would copy all of the memory.
    gc.freeze()
    with multiprocessing.get_context("fork").Pool() as pool, SURVIVORS.open("w", buffering=1) as listing:
        fates = zip(mutants, pool.imap(survives, range(len(mutants)), chunksize=20), strict=True)
        for file, total in totals.items():
            survivors = [mutant for mutant, alive in itertools.islice(fates, total) if alive]
            print(row(file, len(survivors), total), flush=True)
            listing.writelines(map(str, survivors))
            survived += len(survivors)
    return survived


class Mutating:
    """A pytest plugin that takes the place of the ordinary run."""

    survived = None

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            pytest.exit("The tests cannot be collected.")
        totals = collections.Counter(mutant.file for mutant in mutants)
        tests.extend(session.items)
        trace(totals)
        self.survived = count_survivors(totals)
        return True


def main(parts):
    known = files(on_request=bool(parts))
    scope = {file: names for file, names in sorted(known.items()) if not parts or any(p in file for p in parts)}
    for part in parts:
        if not any(part in file for file in scope):
            sys.exit(f"No file in scope has {part} in its path under plugins/module_utils. See tools/mutants.py.")
    with multiprocessing.Pool() as pool:
        mutants.extend(itertools.chain(*pool.starmap(mutants_of, scope.items(), chunksize=1)))
    if not mutants:
        sys.exit("These files have nothing to mutate.")
    run = Mutating()
    pytest.main([*PYTEST, *WITHOUT_PLUGINS], plugins=[run])
    if run.survived is None:
        sys.exit("The run did not finish.")
    print(row("Killed", run.survived, len(mutants)))
    print(f"The survivors are in {SURVIVORS.relative_to(ROOT)}.")
    if len(mutants) - run.survived < LEAST_KILLED * len(mutants):
        sys.exit(f"Fewer than {LEAST_KILLED:.0%} were killed.")


if __name__ == "__main__":
    main(sys.argv[1:])
