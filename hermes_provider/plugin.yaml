name: memflow
version: "0.3.0"
description: Long-term memory with a durable outbox, fact extraction and hybrid recall. Runs a background worker process.
python_runtime: external
requires_hermes: ">=0.18.2"
