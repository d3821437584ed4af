"""This package is the full-screen app, and the only one that imports Textual."""
