"""Write each task's result to a file, for tests to read, and let the runs of one session share their compiled code."""

import gc
import json
import os
import sys
from importlib.machinery import SourceFileLoader

from ansible import constants
from ansible.plugins.callback import CallbackBase
from ansible.utils.collection_loader._collection_finder import _AnsibleCollectionPkgLoaderBase as CollectionLoader

_compile = CollectionLoader.get_code


def _cached_code(loader, name):
    """Ansible compiles a collection anew in every run, which is a fifth of a short one's time."""
    path = loader.get_filename(name)
    return SourceFileLoader(name, path).get_code(name) if os.path.isfile(path) else _compile(loader, name)


CollectionLoader.get_code = _cached_code
gc.set_threshold(100_000)
if "WITH_CFN_LINT" not in os.environ:
    sys.modules["cfnlint"] = None


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "record"

    def v2_playbook_on_start(self, playbook):
        # Ansible takes seconds to package a module, and keeps the package for one run only.
        if shared := os.environ.get("PACKAGED_MODULES"):
            os.symlink(shared, os.path.join(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache"))

    def v2_runner_on_ok(self, result, failed=False):
        recorded = {key: value for key, value in result.result.items() if not key.startswith("_ansible")}
        with open(os.environ["RECORD"], "a") as file:
            print(json.dumps({**recorded, "failed": failed}, default=lambda value: value.event.msg), file=file)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self.v2_runner_on_ok(result, failed=True)
