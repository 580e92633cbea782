"""The truth, and the engine that steps a batch of environments."""
