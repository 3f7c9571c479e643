"""The inside of a grading kernel. It shares its process with the student's code."""
