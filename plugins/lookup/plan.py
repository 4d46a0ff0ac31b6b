# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: plan
short_description: Return the plan of a review as text, for a job that shares no disk with it
version_added: 4.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Returns the plan of all tasks so far, so use it in a last play of its own, with C(--check) and the report.
  - If a task or a host has failed, there is no plan, and the lookup fails.
  - The variable C(steady_aws_approved_plan) takes that text in place of a path.
  - The text is compressed, not encrypted. It holds all that the JSON report does.
options:
  _terms:
    description: With V(page), it returns the Markdown page in place of the plan.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Pass the plan on to the next job of an AWX workflow
  ansible.builtin.set_stats:
    data:
      steady_aws_approved_plan: "{{ lookup('steady.aws.plan') }}"
  when: ansible_check_mode
"""

RETURN = r"""
_raw:
  description: The plan as one word, or the page.
  type: list
  elements: str
"""

from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils import approved_plan, run_memory
from ..plugin_utils.report import document, markdown


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: dict[str, Any] | None = None, **options: Any) -> list[str]:
        build = run_memory.ReportSettings.build
        if build is None or not context.CLIARGS.get("check"):
            raise AnsibleError("steady.aws.plan needs --check, and steady.aws.report in callbacks_enabled.")
        if options or terms not in ([], ["page"]):
            raise AnsibleError("steady.aws.plan takes no argument, or page.")
        report = build()
        if terms:
            return [markdown.page(report)]
        if report["failed"]:
            raise AnsibleError("A task of the review has failed, so there is no plan.")
        return [approved_plan.as_text("".join(document.as_json(report)))]
