"""Verdicts, the result record, scoring, and its short text and HTML forms."""
