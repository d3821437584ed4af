"""These modules draw the panes of the main screen, and lay them out."""
