"""Runs a program in a kernel and returns what was observed."""
