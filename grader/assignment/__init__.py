"""A solution notebook as questions, checks and a stub."""
