"""Planning with the truth, for the two oracles."""
