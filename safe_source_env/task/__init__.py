"""What is asked: scenarios, the rules that a team is told, and level seeds."""
