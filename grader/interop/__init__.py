"""Other systems' formats: LMS downloads and uploads, tables, Gradescope, nbgrader and Otter."""
