"""The readings, and the confidence bounds that are valid for them."""
