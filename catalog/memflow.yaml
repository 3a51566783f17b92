# The entry for plugin-catalog/ in Hermes' repository. A commit cannot hold its own hash or its address, so
# whoever submits it fills in repo, sha and maintainer.
name: memflow
repo: https://github.com/OWNER/memflow
sha: "0000000000000000000000000000000000000000"
maintainer: OWNER
version: "0.3.0"
description: >-
  Long-term memory that recalls what bears on each message, with facts that quote their source.
  Disclosure: runs a background worker process on a local socket; installs that worker's pinned packages with uv into an
  environment of its own; downloads an embedding model from Hugging Face once; sends conversations to Hermes' model, or to
  one that you name, to extract facts; reads Hermes' config.yaml, state.db, MEMORY.md and USER.md. No telemetry.
tier: community
category: memory
requires_hermes: ">=0.18.2"
capabilities:  # its tools come with the memory provider, which is all that register() adds
  provides_tools: []
  provides_hooks: []
  provides_middleware: []
  requires_env: []
