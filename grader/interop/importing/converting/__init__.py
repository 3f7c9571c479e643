"""Turns the tests of a draft into checks and assertions, whichever tool they came from."""
