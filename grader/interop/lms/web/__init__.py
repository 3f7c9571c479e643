"""Pulls work from Moodle's or Canvas's web service, and pushes grades back."""
