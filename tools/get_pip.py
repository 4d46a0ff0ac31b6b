"""Stands in for the get-pip script that ansible-test would download: install with the pip that Python bundles."""

import ensurepip
import runpy
import sys
from pathlib import Path

sys.path.insert(0, str(next(Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl"))))
arguments = [argument for argument in sys.argv[1:] if argument not in ("--no-setuptools", "--no-wheel")]
sys.argv[1:] = ["install", "--force-reinstall", *arguments]
runpy.run_module("pip", run_name="__main__")
