"""The papers' experiments. Each module's `run(data, folder)` yields tables and saves figures."""
