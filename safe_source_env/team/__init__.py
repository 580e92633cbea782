"""What a team knows, with or without a simulator."""
