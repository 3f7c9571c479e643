"""Returns reports by email, where there is no LMS."""
