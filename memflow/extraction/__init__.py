"""From turns to facts and episodes: batching, the prompts, reading replies, and deciding what to keep."""
