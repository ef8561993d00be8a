"""Numerical families for systems too large to diagonalise whole. There are three methods.

- Symmetry: start with `symmetric.py`. It takes the conserved sectors from `sectors.py`, the
  irreducible representations of the symmetry group from `irreps.py` and the block of each from
  `orbits.py`, has `blocks.py` solve them, and checks the spectrum with `sum_rules.py`. For
  Heisenberg couplings with few permutations, `total_spin.py` gives smaller blocks.
- Free particles: start with `quadratic_family.py`. It chooses `modes.py` for a finite system,
  `brillouin_zone.py` for an infinite lattice, or `rings.py` for a periodic spin chain.
- Transfer matrix: `perron.py` solves infinite classical chains.
"""
