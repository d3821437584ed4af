"""Decide how a result and its SQL are shown, in the same way on the screen and in a report."""
