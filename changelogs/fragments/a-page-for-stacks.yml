---
major_changes:
  - >-
    The page says what a new stack creates, shows old and new values, lists ingress that is newly open to the internet,
    and has the tasks' warnings. Where cfn-lint is installed, a review runs it.
breaking_changes:
  - >-
    An API's route or a function URL without authorization is now a grant to anyone, by the subject ``API NAME in stack
    STACK`` or ``function URL NAME in stack STACK``. An exemption of ``resource NAME in stack STACK`` no longer passes a new one.
    Run a check, and paste the exemption with which its refusal ends.
  - >-
    A check now fails for a missing capability, an export's name that is taken, a new type under one logical id, and a
    replacement that keeps a fixed name. CloudFormation refuses each of these. Do what the message says.
minor_changes:
  - cloudformation_stack - ``ignore_drift`` hides expected drift, and ``resource_changes`` has ``edits``, ``follows`` and ``ingress``.
  - A resource policy that its service is likely to refuse gets a warning, in a template too.
  - A task lists a region's exports once.
  - On the page, a grant that is confined to the own or a trusted account is no outsider, and each exemption has a line.
bugfixes:
  - A REST API's first policy counted as narrowing, although it lets other accounts call the routes behind IAM.
  - A function with ``PackageType`` ``Image`` and no image is asked for ``ImageUri``.
