"""How a module on another host learns that its connection has ended."""

import os
import sys

from ansible_collections.steady.aws.plugins.module_utils._values.processes import nobody_reads_output


def test_output_is_read_until_the_other_end_is_closed(monkeypatch):
    reader, writer = os.pipe()
    with open(writer, "w") as output:
        monkeypatch.setattr(sys, "stdout", output)
        assert not nobody_reads_output()
        os.close(reader)
        assert nobody_reads_output()
