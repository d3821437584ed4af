"""One module for each pane of the screen."""
