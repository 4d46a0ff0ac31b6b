---
namespace: steady
name: aws
version: 4.0.0
readme: README.md
authors:
  - steady.aws maintainers
description: AWS IAM roles, CloudFormation stacks and their policies, reviewed for access and converged with no needless write.
license:
  - GPL-3.0-or-later
tags: [aws, cloud, cloudformation, iam, security]
# Galaxy requires an address. Set the real one before publishing there.
repository: https://example.com/steady.aws
build_ignore:
  - ".*"
  - "*.pyc"
  - "*.tar.gz"
  - "*/__pycache__"
  - CONTRIBUTING.md
  - Makefile
  - benchmarks
  - changelogs/.plugin-cache.yaml
  - changelogs/config.yaml
  - changelogs/fragments
  - extensions
  - pyproject.toml
  - tests
  - tools
  - venv
