"""Decide which SQL may run, before any engine sees it."""
