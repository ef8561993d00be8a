"""Short lecture notes, in which ⟦right¦wrong⟧ marks a misprint that can be put in."""
# ruff: noqa: E501

import re

PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,physics}
\newcommand{\kB}{k_\mathrm{B}}
\newcommand{\mean}[1]{\left\langle #1 \right\rangle}
\begin{document}
"""
BODY = r"""\section{The oscillator}
With $\beta = 1/\kB T$,
\begin{align}
  Z &= \sum_{n=0}^\infty e^{-\beta\hbar\omega(n + 1/2)} = \frac{e^{-\beta\hbar\omega/2}}{1 ⟦-¦+⟧ e^{-\beta\hbar\omega}} \\
  F &= -\kB T \ln Z = \frac{\hbar\omega}{⟦2¦4⟧} + \kB T \ln\left(1 - e^{-\hbar\omega/\kB T}\right) \\
  U &= -\pdv{\ln Z}{\beta} = \frac{\hbar\omega}{2} ⟦\coth¦\tanh⟧ \frac{\beta\hbar\omega}{2} \\
  C &= \pdv{U}{T} = \kB \frac{x^⟦2¦3⟧}{\sinh^2 x} ,
\end{align}
where $x = \beta\hbar\omega/2$. For $\beta \to 0$,
\[ U \approx \frac{1}{\beta} + \frac{\beta\hbar^2\omega^2}{⟦12¦6⟧} \]
\section{The ideal gas}
\[ z = \frac{V}{h^3} \int d^3p \, e^{-\beta p^2/2m} = \frac{V}{h^3} \left(\frac{2\pi m}{\beta}\right)^{⟦3¦1⟧/2} \]
\[ Z = \frac{z^N}{N!} \]
\[ P = \frac{1}{\beta} \left( \frac{\partial \ln Z}{\partial V} \right)_T = \frac{⟦N¦⟧ \kB T}{V} \]
\[ \mean{E} = -\partial_\beta \ln Z = \frac{⟦3¦5⟧}{2} N \kB T \]
\section{Fluctuations}
\[ \mean{(E - \mean{E})^2} = \mean{E^2} ⟦-¦+⟧ \mean{E}^2 \]
\[ Z = \sum_i e^{-\beta E_i} \]
\[ \frac{\partial^2 Z}{\partial\beta^2} = \sum_i E_i^{⟦2¦3⟧} e^{-\beta E_i} \]
\section{Fermions and bosons}
\[ \Xi = 1 + e^{-\beta(\epsilon - \mu)} \]
\[ \bar n = \frac{1}{\beta} \pdv{\ln \Xi}{\mu} = \frac{1}{e^{\beta(\epsilon - \mu)} ⟦+¦-⟧ 1} \]
\[ I = \int_0^\infty \frac{x^3 \dd{x}}{e^x - 1} = \frac{\pi^4}{⟦15¦30⟧} \]
\section{Mean field}
\[ m = \tanh(\beta J m) \]
\[ \beta J m = \frac{1}{2} \ln\frac{1 + m}{1 - ⟦¦2⟧m} \]
\[ \ln\cosh y = \frac{y^2}{2} ⟦-¦+⟧ \frac{y^4}{12} + O(y^6) \]
\[ dG = -S\,dT + V\,dP \]
\[ \left( \frac{\partial G}{\partial T} \right)_P = ⟦-¦⟧S \]
"""
_MARK = re.compile("⟦(.*?)¦(.*?)⟧")
MISPRINTS = len(_MARK.findall(BODY))


def notes(misprint=None, copies=1):
    """Return the source with one misprint or none, and the line of that misprint."""
    marks = list(_MARK.finditer(BODY))
    chosen = None if misprint is None else marks[misprint]
    body = _MARK.sub(lambda m: m[2] if chosen and m.start() == chosen.start() else m[1], BODY)
    line = chosen and (PREAMBLE + BODY[: chosen.start()]).count("\n") + 1
    return PREAMBLE + body * copies + "\\end{document}\n", line
