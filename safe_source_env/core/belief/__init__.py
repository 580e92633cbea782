"""What the team believes of each cell, and summaries of that."""
