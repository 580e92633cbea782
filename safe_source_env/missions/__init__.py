"""Running a policy on real robots."""
