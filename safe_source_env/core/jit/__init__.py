"""What the rules are compiled with. Nothing here knows the task."""
