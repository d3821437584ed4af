"""These dialogs open on request, over the panes."""
