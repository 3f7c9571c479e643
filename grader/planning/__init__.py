"""Turns a student's cells into programs: as typed, and rebuilt for a second try."""
