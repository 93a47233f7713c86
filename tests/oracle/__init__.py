"""The papers' equations in plain double-precision NumPy: the answers the core must match."""
