"""Compiled steps that the planners share."""
