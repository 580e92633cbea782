"""What the policies share: an episode's memory, tuned parameters, and compiled steps of planning."""
