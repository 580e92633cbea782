"""The policy protocol, finding policies by name, and adapters for outside models."""
