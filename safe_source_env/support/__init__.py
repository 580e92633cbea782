"""Checks, files, memory and threads. Nothing here knows the task."""
