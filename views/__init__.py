"""Figures, replays, reports and the interactive table."""
