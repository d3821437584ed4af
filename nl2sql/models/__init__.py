"""Chat models, and the choice between their providers."""
