"""Turns a student's files into programs.

    cells ─ match ─ statements ─ as_typed or second_try ─ pieces ─ planner ─ Program

A *slot* is a cell of the stub: given code, an answer, a question's check, or text.
A *statement* is one top-level statement. Matching gives it a slot, or none if the student added it.
A *part* is a student's cell, or the run of it between two `grader.check` calls.
A *landmark* is a part that is surely a certain slot. The parts between two are placed by them.
A *piece* is the statements that run together as one step, or the place of a question's checks.
A question's *stretch* is all from the previous question's check down to its own.
"""
