"""Keep pinned answers as a report, run it again with no model, and write it out to be sent."""
