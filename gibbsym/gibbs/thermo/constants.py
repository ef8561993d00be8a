"""Physical constants in SI units, from SciPy's table of CODATA values.

Each is an exact SymPy number: the defined value if it has one, and else the recommended digits.

They are `k_B`, `h`, `hbar`, `c`, `e`, `eV`, `N_A`, `R`, `G`, `mu_0`, `epsilon_0`, `mu_B`, `mu_N`,
`m_e`, `m_p`, `m_n`, `amu`, and the electron's g factor `g_e`, which is taken as positive.

Examples
--------
>>> import gibbsym as gs
>>> float(gs.constants.N_A * gs.constants.k_B)  # the gas constant, in J/(mol K)
8.31446261815324
"""

import sympy as sp
from scipy.constants import value

from gibbsym.symbolic.core.numbers import exact

__all__ = "G N_A R amu c e eV epsilon_0 g_e h hbar k_B m_e m_n m_p mu_0 mu_B mu_N".split()  # noqa: SIM905

k_B = exact(value("Boltzmann constant"))
h = exact(value("Planck constant"))
hbar = h / (2 * sp.pi)
c = exact(value("speed of light in vacuum"))
e = eV = exact(value("elementary charge"))
N_A = exact(value("Avogadro constant"))
R = N_A * k_B
G = exact(value("Newtonian constant of gravitation"))
mu_0 = exact(value("vacuum mag. permeability"))
epsilon_0 = exact(value("vacuum electric permittivity"))
mu_B = exact(value("Bohr magneton"))
mu_N = exact(value("nuclear magneton"))
#: The electron's g factor, taken as positive.
g_e = -exact(value("electron g factor"))
m_e = exact(value("electron mass"))
m_p = exact(value("proton mass"))
m_n = exact(value("neutron mass"))
amu = exact(value("atomic mass constant"))
