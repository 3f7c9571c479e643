"""Ways to start: a new course, and a simulated class graded end to end."""
