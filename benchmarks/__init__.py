"""Measurements behind the figures in doc/. Each module is a command that fills one page."""
