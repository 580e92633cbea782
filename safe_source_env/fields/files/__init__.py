"""Reading fields from users' files."""
