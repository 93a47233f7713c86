"""Blind separation of talkers from a recording with two or more microphones."""
