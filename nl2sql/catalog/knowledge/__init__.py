"""Keep what the user knows about a source: their notes, terms and confirmed examples."""
