"""Who hears whom: one belief that the team shares, or one for each agent and a radio."""
