"""The separation methods, one in each module."""
