"""All that runs in a kernel: live checks in a student's own, and a program's steps in ours."""
