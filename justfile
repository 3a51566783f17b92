# `just --list` shows these. Each needs only uv.

# Run the tests. Arguments go to pytest.
test *arguments:
    uv run pytest {{ arguments }}

# Check style, types and import rules.
lint:
    uv run ruff check .
    uv run ruff format --check .
    uv run mypy
    uv run lint-imports

# Format the code, and fix what ruff can.
format:
    uv run ruff format .
    uv run ruff check --fix .

# Recall quality on each LongMemEval or LoCoMo file given, then speed. See docs/benchmarks.md.
bench *datasets:
    uv run python -m benchmarks {{ datasets }}
