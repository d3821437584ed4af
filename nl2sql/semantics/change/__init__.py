"""Answer "Why did it change?" with a fixed analysis of a measure in two periods."""
