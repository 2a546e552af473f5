"""Projecting points onto the feasible set of a `BoxSpace`, and explaining an empty one."""
