"""Slips that authors make. Each text has the slip or its correction in place of SLIP."""

import pytest


@pytest.fixture
def is_caught(check):
    def run(text, slip, right):
        corrected, printed = (
            [f.status for f in check(text.replace("SLIP", part))] for part in (right, slip)
        )
        assert "suspect" not in corrected
        return "suspect" in printed

    return run


def test_a_moved_bracket_is_suspect(is_caught):

    text = r"""
    The weights add up to $Q = \int e^{-V(y,s)} dy$, so
    \begin{align} \frac{\partial \log Q}{\partial s}
    &= Q^{-1} \int \frac{\partial}{\partial s} \exp(-V(y,s)) \, dy \\
    &= Q^{-1} \int \exp(-V(y,s)) \left(-\frac{\partial V(y,s)}{\partial s}\right) dy \\
    &= \int SLIP \left(-\frac{\partial V(y,s)}{\partial s}\right) dy . \end{align}
    """
    assert is_caught(text, r"\exp(-V(y,s) Q^{-1})", r"\exp(-V(y,s)) Q^{-1}")


def test_a_differential_of_the_wrong_letter_is_suspect(is_caught):

    text = r"""
    The levels have the density $g(\varepsilon) = A \sqrt{\varepsilon}$,
    and those that are filled number
    \[ N = \int_0^{\varepsilon_F} g(\varepsilon) \, \mathrm{d}SLIP
       = \frac{2}{3} A \varepsilon_F^{3/2} . \]
    """
    assert is_caught(text, "e", r"\varepsilon")


def test_a_divergent_integral_with_a_finite_value_is_suspect(is_caught):

    text = r"""
    Let $K = \int_{-\infty}^\infty e^{-p^2/(2 m T)} dp$. Its square is an integral over the plane:
    \begin{align} K^2 &= \int_0^{2\pi} \int_0^\infty
    \exp\left(-\frac{SLIP}{2 m T}\right) r \, dr \, d\phi \\
    &= 2 \pi m T . \end{align}
    """
    assert is_caught(text, "1", "r^2")


def test_a_dropped_logarithm_is_suspect(is_caught):

    text = r"""
    \[ p_i = \frac{1}{Z} e^{-\beta E_i}, \qquad Z = \sum_i e^{-\beta E_i} . \]
    These weights have the entropy
    \begin{align} S &= -\sum_i p_i \log p_i \\ &= \sum_i p_i (\beta E_i + \log Z) \\
    &= \beta \sum_i p_i E_i + SLIP . \end{align}
    """
    assert is_caught(text, "Z", r"\log Z")


def test_a_symbol_dropped_from_a_definition_is_suspect(is_caught):

    text = r"""
    A black body has the radiance
    \[ B(\lambda, T) = \frac{2 h c^2}{\lambda^5} \frac{1}{e^{h c/(SLIP)} - 1} , \]
    and so the flux
    \[ \pi \int_0^\infty B(\lambda, T) \, d\lambda = \sigma T^4 , \]
    with $\sigma = \frac{2 \pi^5 k^4}{15 h^3 c^2}$.
    """
    assert is_caught(text, "k T", r"\lambda k T")


def test_a_limit_with_the_wrong_value_is_suspect(is_caught):

    text = r"""
    Quanta that are shared among many modes follow Poisson's law:
    \[ \lim_{g \to \infty} \binom{n + g - 1}{n} \left(1 - \frac{\nu}{SLIP + \nu}\right)^g
       \left(\frac{\nu}{SLIP + \nu}\right)^n = \frac{\nu^n e^{-\nu}}{n!} . \]
    """
    assert is_caught(text, "1", "g")
