r"""Short passages, one or more for each ability of the concrete instances.

Each has its hints, its premises, a true statement, and a misprint in that as (right, wrong).
"""

PASSAGES = {
    "extremum": (
        [r"assume \partial C / \partial x = 0"],
        [r"C = \frac{x^2}{\cosh^2 x}"],
        r"x \tanh x = 1", ("= 1", "= 2"),
    ),
    "commutators": (
        ["let A, B, C: operator"], [],
        r"[A, BC] = [A, B] C + B [A, C]", ("B [A, C]", "[A, C] B"),
    ),
    "rotated state": (
        [r"let \rho: state", "let U: unitary", "let H: hermitian"],
        [r"\sigma = U \rho U^\dagger"],
        r"\mathrm{tr}(\sigma H) = \mathrm{tr}(\rho U^\dagger H U)",
        (r"U^\dagger H U", r"U H U^\dagger"),
    ),
    "equation of motion": (
        [r"let \rho(t): state", "let H, A: hermitian"],
        [r"\frac{d \rho}{d t} = -i [H, \rho]"],
        r"\frac{d}{dt} \mathrm{tr}(\rho A) = i \, \mathrm{tr}(\rho [H, A])", ("[H, A]", "[A, H]"),
    ),
    "spectral sum": (
        ["let H: hermitian", "let E_n: eigenvalues of H", r"let |n\rangle: eigenvectors of H"], [],
        r"e^{-\beta H} = \sum_n e^{-\beta E_n} |n\rangle \langle n|", (r"-\beta E", r"\beta E"),
    ),
    "Hellmann and Feynman": (
        ["let H(g): hermitian", "let E_n: eigenvalues of H", r"let |n\rangle: eigenvectors of H"],
        [],
        r"\frac{\partial E_n}{\partial g} = \langle n| \frac{\partial H}{\partial g} |n\rangle",
        (r"= \langle", r"= -\langle"),
    ),
    "measurement": (
        [r"let \rho: state", "let M_k: measurement", "let A: hermitian"],
        [r"q_k = \mathrm{tr}(\rho M_k A)"],
        r"\sum_k q_k = \mathrm{tr}(\rho A)", (r"\rho A)", r"\rho A^2)"),
    ),
    "Pauli algebra": (
        [r"let \vec{\sigma}: pauli", r"let \vec{a}, \vec{b}: vector"], [],
        r"(\vec{a} \cdot \vec{\sigma}) (\vec{b} \cdot \vec{\sigma}) = \vec{a} \cdot \vec{b}"
        r" + \mathrm{i} (\vec{a} \times \vec{b}) \cdot \vec{\sigma}",
        (r"+ \mathrm{i}", r"- \mathrm{i}"),
    ),
    "two spins": (
        [r"let \sigma: pauli"],
        [r"H = J (\sigma_1^x \sigma_2^x + \sigma_1^y \sigma_2^y + \sigma_1^z \sigma_2^z)"],
        r"\mathrm{tr}\, e^{-\beta H} = 3 e^{-\beta J} + e^{3 \beta J}", ("e^{3", "e^{2"),
    ),
    "product state": (
        [r"let \rho_A: state on A", r"let \rho_B: state on B"],
        [r"\rho = \rho_A \otimes \rho_B"],
        r"\mathrm{tr}(\rho \ln \rho) = \mathrm{tr}(\rho_A \ln \rho_A)"
        r" + \mathrm{tr}(\rho_B \ln \rho_B)",
        ("+", "-"),
    ),
    "fermions": (
        ["let c: fermion"],
        [r"H = t (c_1^\dagger c_2 + c_2^\dagger c_1)"],
        r"\mathrm{tr}\, e^{-\beta H} = 2 + 2 \cosh(\beta t)", ("2 + 2", "1 + 2"),
    ),
    "ladder": (
        ["let a: boson"], [r"n = a^\dagger a"],
        r"[n, a^2] = -2 a^2", ("-2", "2"),
    ),
    "average": (
        ["let p_i: probability", r"let \langle X \rangle = \sum_i p_i X_i for any X"],
        [r"D = \sum_i p_i (E_i - \langle E \rangle)^2"],
        r"D = \langle E^2 \rangle - \langle E \rangle^2", ("-", "+"),
    ),
    "chain rule": (
        ["let p(x, y): probability"],
        [r"S = -\sum_{x, y} p(x, y) \ln p(x, y)"],
        r"S = -\sum_x p(x) \ln p(x) - \sum_{x, y} p(x, y) \ln p(y|x)", ("y|x", "x|y"),
    ),
    "change of variables": (
        ["let f(x): real"], [],
        r"\int_0^a f(x) \, dx = 2 \int_0^{\sqrt{a}} u f(u^2) \, du", ("= 2", "="),
    ),
    "density": (
        [r"let p(x|\theta): density"], [],
        r"\int p(x|\theta) \left( \frac{\partial \ln p(x|\theta)}{\partial \theta} \right)^2 dx"
        r" = -\int p(x|\theta) \frac{\partial^2 \ln p(x|\theta)}{\partial \theta^2} dx",
        ("= -", "="),
    ),
    "ring": (
        ["let s_i: spin"],
        [r"Z = \sum_{\{s\}} \prod_{i=1}^N e^{K s_i s_{i+1}}"],
        r"Z = (2 \cosh K)^N + (2 \sinh K)^N", (r"+ (2 \sinh", r"+ (-2 \sinh"),
    ),
    "implicit": (
        ["let v(p): positive"],
        [r"(p + a/v^2)(v - b) = T"],
        r"\frac{\partial v}{\partial p} = -\frac{v - b}{p - a/v^2 + 2ab/v^3}", ("2ab", "ab"),
    ),
    "limit of a product": (
        [r"as \beta h \to 0"], [r"m = \tanh(\beta h)"],
        r"m \approx \beta h - \frac{(\beta h)^3}{3}", ("{3}", "{6}"),
    ),
    "ordered limits": (
        [r"as N \to \infty", r"as h \to 0"], [r"m = \tanh(N h) + h"],
        r"m \to 1", ("1", "0"),
    ),
    "eigenvalues": (
        ["let E_0, E_1: eigenvalues of H"],
        [r"H = \begin{pmatrix} b & g \\ g & -b \end{pmatrix}"],
        r"E_1 - E_0 = 2 \sqrt{b^2 + g^2}", ("= 2", "="),
    ),
    "potential": (
        [], [r"dU = T dS - p dV"],
        r"\left( \frac{\partial T}{\partial V} \right)_S"
        r" = -\left( \frac{\partial p}{\partial S} \right)_V",
        ("= -", "="),
    ),
    "oscillator": (
        [r"assume x(0) = 0, \left. \frac{dx}{dt} \right|_{t = 0} = v"],
        [r"\frac{d^2 x(t)}{dt^2} = -\omega^2 x(t)"],
        r"x(t) = \frac{v}{\omega} \sin(\omega t)", (r"\frac{v}{\omega}", "v"),
    ),
    "constant": (
        ["let S_0: constant"], [r"\frac{S(V)}{N} = \ln \frac{V}{N} + \frac{5}{2}"],
        r"S = N \ln V + S_0", (r"N \ln", r"2 N \ln"),
    ),
    "Gibbs's inequality": (
        ["let p_i, q_i: probability"], [],
        r"\sum_i p_i \ln \frac{p_i}{q_i} \ge \frac{1}{2} \left( \sum_i |p_i - q_i| \right)^2",
        ("{1}{2}", "{3}{5}"),
    ),
    "both signs": (
        [], [r"x_\pm = a \pm \sqrt{b}"], r"x_+ x_- = a^2 - b", ("- b", "+ b"),
    ),
    "change of variable": (
        [r"assume u = 2 w"], [r"y = \sinh u"],
        r"\frac{\partial y}{\partial w} = 2 \frac{\partial y}{\partial u}", ("= 2", "= 4"),
    ),
    "expansions put in": (
        [], [r"y \cos x = e^{x}", r"e^{x} \approx 1 + x"], r"y \cos x - x = 1", ("- x", "+ x"),
    ),
    "value at a point": (
        [], [r"n(z) = n(0) w(z) e^{-z}", r"\int_0^\infty n(z) dz = 3"],
        r"n(0) \int_0^\infty w(z) e^{-z} dz - 2 = 1", ("= 1", "= 0"),
    ),
    "condition on an integral": (
        [], [r"k = \int_0^\infty e^{-k t} w(t) dt"],
        r"\int_0^\infty \frac{e^{-k t}}{k} w(t) dt = 1", ("= 1", "= 2"),
    ),
    "delta function": (
        [], [r"w(t) = \delta(t - s)", r"q = \int_0^\infty t^2 w(t) dt"], "q = s^2", ("^2", "^3"),
    ),
    "logarithm of a solution": (
        ["assume C: constant"], [r"\frac{1}{y(x)} \frac{dy}{dx} = 2 x"],
        r"\ln y(x) = x^2 + C", ("x^2", "2 x^2"),
    ),
    "unit vectors": (
        [], [r"\vec u = a \hat x + b \hat y"],
        r"\vec u \times \hat z = b \hat x - a \hat y", ("- a", "+ a"),
    ),
    "range of a name": (
        ["assume n > 3"], ["y = 3 - n"], "|y| = n - 3", ("- 3", "+ 3"),
    ),
    "constant under an average": (
        ["assume c: constant"], ["y = c x"],
        r"\langle y^2 \rangle = c^2 \langle x^2 \rangle", ("c^2", "c^3"),
    ),
    "equal slopes": (
        [r"assume V_a(x) = k x^2, V_b(x) = \ln x"], ["V_a'(r) = V_b'(r)"],
        "2 k r^2 = 1", ("2 k", "4 k"),
    ),
    "direction after a sine": (
        [], [r"\vec u = \cos t \hat x + \sin t \hat y"],
        r"\hat z \times \vec u = \cos t\hat y - \sin t\hat x", ("- ", "+ "),
    ),
    "differential of a potential": (
        [], ["dU = T dS + f dL"], "dU - f dL = T dS", ("- f", "+ f"),
    ),
}  # fmt: skip
