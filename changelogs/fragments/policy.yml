---
major_changes:
  - The filter ``access_change``, the test ``allowing`` and ``module_utils.access`` tell what a policy, or a change to
    it, allows. They work offline, and a change comes with an example request.
bugfixes:
  - A policy with many unclosed ``${`` is compared in linear time.
  - The case of a variable inside another variable's default value is now a difference between policies.
