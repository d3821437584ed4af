"""These widgets are shared by several panes and dialogs."""
