"""The three stores. All SQL and every LanceDB call are in this package."""
