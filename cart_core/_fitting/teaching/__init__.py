"""A tree that learns from a teacher's predictions (after Breiman and Shang 1996).

A plain tree runs out of rows as it descends, and picks splits from noise. A teacher gives smooth
targets, for as many rows as can be made.
"""
