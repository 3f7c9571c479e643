"""Builds an assignment and grades a batch: plan programs, run, score, cache."""
