"""Carry out a run: record its events, pause or replay it, and take its actions."""
