"""Solves one long body, such as a chain of blocks, as many small bodies that links join.

An event then costs only what it touches, and compiling does not grow with the length. Results are
given back as those of the one body.
"""
