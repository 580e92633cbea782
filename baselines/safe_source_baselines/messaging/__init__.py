"""Passing readings between agents that each have a belief."""
