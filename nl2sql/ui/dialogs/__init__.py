"""Screens that open on request, over the panes."""
