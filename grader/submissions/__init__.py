"""Finds students' files and aligns their cells with the assignment."""
