"""The worker process: one loop to a file, under a supervisor. Not a public API."""
