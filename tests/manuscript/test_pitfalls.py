"""Notation and TeX that are easy to misread, so that a false statement would be proved."""

import pytest

HOLDS = ("proved", "supported")
PHYSICS, DERIVATIVE = r"\usepackage{physics}", r"\usepackage{derivative}"
DIFFCOEFF, SIUNITX = r"\usepackage{diffcoeff}", r"\usepackage{siunitx}"
TRUE = r"\[ (a + b)^2 = a^2 + 2ab + b^2 \]"
FALSE = r"\[ (a + b)^2 = a^2 + 3ab + b^2 \]"


def cases(names, **forms):
    return pytest.mark.parametrize(names, forms.values(), ids=forms)


def statuses(findings):
    return [finding.status for finding in findings]


# Packages


@cases(
    "preamble, left, true, false",
    physics=(PHYSICS, r"\dv[n]{x} e^{a x}", "a^n e^{a x}", "a e^{a x}"),
    derivative=(DERIVATIVE, r"\odv*[order=n]{e^{a x}}{x}", "a^n e^{a x}", "a e^{a x}"),
    diffcoeff=(DIFFCOEFF, r"\diff[n]{e^{a x}}{x}", "a^n e^{a x}", "a e^{a x}"),
)
def test_a_symbolic_order_of_a_derivative_is_not_dropped(last, preamble, left, true, false):
    assert last(f"{left} = {false}", preamble=preamble).status not in HOLDS
    assert last(f"{left} = {true}", preamble=preamble).status != "suspect"


@cases(
    "preamble, left, true, false",
    derivative=(
        DERIVATIVE,
        r"\pdv*[order={2,1}]{e^{ax + by}}{x,y}",
        "a^2 b e^{ax + by}",
        "a b e^{ax + by}",
    ),
    diffcoeff=(DIFFCOEFF, r"\diffp[2,1]{(x^3 y^2)}{x,y}", "12 x y", "6 x^2 y"),
)
def test_a_mixed_derivative_keeps_the_order_of_each_variable(last, preamble, left, true, false):
    assert last(f"{left} = {false}", preamble=preamble).status not in HOLDS
    assert last(f"{left} = {true}", preamble=preamble).status in HOLDS


@cases(
    "formula",
    sum=r"\sin[2](x) + \cos[2](x) = 1",
    derivative=r"\dv{x} \tanh(x) = \frac{1}{\cosh[2](x)}",
)
def test_the_option_of_a_function_is_its_power(last, formula):
    assert last(formula, preamble=PHYSICS).status in HOLDS


@cases(
    "starred",
    expectation=r"\ev**{A}{\psi} = a",
    element=r"\mel**{n}{A}{m} = a",
    ket=r"\bra{u}\ket*{v} = c",
)
def test_the_stars_of_a_bra_ket_only_set_its_size(last, starred):
    found = last(starred, preamble=PHYSICS)
    assert (
        found.status == "unread"
        or found.reading == last(starred.replace("*", ""), preamble=PHYSICS).reading
    )


@cases(
    "preamble, left, true, false",
    siunitx=(SIUNITX, r"E = \SI{10.0}{eV} + \SI{2.0}{eV}", r"\SI{12.0}{eV}", r"\SI{10.0}{eV}"),
    plain=(
        "",
        r"G = 5.00\,\mathrm{meV} - 1.00\,\mathrm{meV}",
        r"4.00\,\mathrm{meV}",
        r"5.00\,\mathrm{meV}",
    ),
)
def test_the_terms_after_a_unit_are_not_discarded(last, preamble, left, true, false):
    assert last(f"{left} = {false}", preamble=preamble).status not in HOLDS
    assert last(f"{left} = {true}", preamble=preamble).status != "suspect"


def test_equal_figures_in_different_units_are_not_proved_equal(last):
    formula = r"E = \SI{25}{\milli\electronvolt} = \SI{25}{\electronvolt}"
    assert last(formula, preamble=SIUNITX).status not in HOLDS


@cases(
    "formula",
    negative=r"\num{-1.2e-3} = -0.0012",
    bare_exponent=r"\num{e3} = 1000",
    decimal_comma=r"2 \cdot \num{1,5} = 3",
)
def test_a_number_of_siunitx_has_its_value(last, formula):
    assert last(formula, preamble=SIUNITX).status in HOLDS


@cases(
    "number, false",
    uncertainty=("2.002(3)", "6.006"),
    exponent_d=("1.2d3", "3.6 d"),
)
def test_a_number_of_siunitx_is_no_product(last, number, false):
    assert last(rf"\num{{{number}}} = {false}", preamble=SIUNITX).status not in HOLDS


def test_a_number_of_siunitx_is_one_divisor(last):
    assert last(r"x = 1/\num{2e3} = 0.0005", preamble=SIUNITX).status != "suspect"


# Layout


@cases(
    "formula",
    aligned=r"\begin{aligned}[t] (a + b)^2 &= a^2 + 2ab + b^2 \end{aligned}",
    gathered=r"\begin{gathered}[b] (a + b)^2 = a^2 + 2ab + b^2 \end{gathered}",
    multlined=r"(a + b)^2 = \begin{multlined}[t] a^2 \\ + 2ab + b^2 \end{multlined}",
)
def test_the_position_of_an_environment_is_no_factor(last, formula):
    assert last(formula, preamble=r"\usepackage{mathtools}").status in HOLDS


@cases(
    "body, skip",
    matrix=(r"\[ A = \begin{pmatrix} a & b \\SKIP c & d \end{pmatrix} \]", "[2pt]"),
    cases=(r"\[ f = \begin{cases} x & x > 0 \\SKIP 2x & x < 0 \end{cases} \]", "[2pt]"),
    align=(r"\begin{align} y &= (a + b)^2 \\SKIP &= a^2 + 2ab + b^2 \end{align}", "[0.1in]"),
)
def test_the_space_between_rows_is_no_factor(check, body, skip):
    spaced, plain = (
        [(f.status, f.reading) for f in check(body.replace("SKIP", s))] for s in (skip, "")
    )
    assert spaced == plain


@cases(
    "left, true, false",
    en_dash=("(a \u2013 b)^2", "a^2 \u2013 2ab + b^2", "a^2 \u2013 ab + b^2"),
    superscripts=("(a + b)²", "a² + 2ab + b²", "a² + 2ab + b³"),
    zero_width_space=("\\cosh\u200b(2x)", r"2 \cosh^2 x - 1", r"2 \cosh^2 x + 1"),
)
def test_characters_that_come_from_pasting_are_read(last, left, true, false):
    assert last(f"{left} = {true}").status in HOLDS
    assert last(f"{left} = {false}").status not in HOLDS


@cases(
    "preamble, formula",
    capital=("", r"\varPsi = a + b"),
    positive_part=("", r"\sum_{j=1}^{r} (p_j - q)^{+} = 1"),
    divergence=("", r"D(p \| q) = \sum_i p_i \ln\frac{p_i}{q_i}"),
    renewed_bar=(r"\renewcommand*{\|}{\,\vert\,}", r"p(a \| N) = \frac{1}{N}"),
    overlap=("", r"x = a + b \rlap{.}"),
)
def test_common_notation_is_read(last, preamble, formula):
    assert last(formula, preamble=preamble).status != "unread"


# Commands and files


def test_an_argument_may_end_at_a_space(check):
    body = r"\[ Z = 2 \cosh(\beta h) \]"
    body += r"\[ U = -\frac{\partial \ln Z}{\partial \beta} = -h \tanh\of \beta{}h \]"
    assert check(body, r"\def\of #1 {\left(#1\right)}")[-1].status in HOLDS


@cases(
    "preamble",
    ifthen=r"\usepackage{ifthen}\newcommand{\ch}[1]{\ifthenelse{\equal{#1}{}}{\cosh}{\cosh^{#1}}}",
    ifx=r"\newcommand{\ch}[1]{\ifx\relax#1\relax\cosh\else\cosh^{#1}\fi}",
)
def test_a_command_may_test_for_an_empty_argument(last, preamble):
    assert last(r"\ch{}(2x) = 2 \ch{2}(x) - 1", preamble=preamble).status in HOLDS
    assert last(r"\ch{}(2x) = 2 \ch{2}(x) + 1", preamble=preamble).status not in HOLDS


def test_a_statement_is_reported_at_its_own_line(check):
    preamble = r"\newcommand{\energy}[1][t]{E\left(#1\right)}"
    (found,) = check("The energy grows as\n" + r"\[ \energy = a t^2 \]", preamble)
    assert found.line == 5


def test_text_that_if0_switches_off_is_skipped(check):
    body = [r"\if0", FALSE, r"\fi", TRUE]
    assert statuses(check("\n".join(body))) == ["proved"]


def subfile(body):
    return r"\documentclass[../main]{subfiles}\begin{document}" + body + r"\end{document}"


@cases(
    "package, command, text",
    imported=("import", r"\import{one/}{text}", r"\input{sums}"),
    subimported=("import", r"\subimport{one/}{text}", r"\subimport{./}{sums}"),
    subfile=("subfiles", r"\subfile{one/text}", subfile(r"\input{sums}")),
)
def test_an_imported_file_takes_its_inputs_from_its_own_folder(check, package, command, text):
    files = {"sums.tex": TRUE, "one/text.tex": text, "one/sums.tex": FALSE}
    found = check(command, rf"\usepackage{{{package}}}", files)
    assert [(f.file, f.status) for f in found] == [("one/sums.tex", "suspect")]


CLASS = r"""
\NeedsTeXFormat{LaTeX2e}
\ProvidesClass{house}
\LoadClass{article}
\def\house@gap[#1]{\medskip}
\def\house@same#1{\ifx#1\typeout{unchanged}\fi}
\house@same{\house@gap\house@gap}
"""


def test_a_class_file_beside_the_paper_does_not_swallow_it(check):
    assert statuses(check(TRUE + FALSE, files={"house.cls": CLASS}, style="house")) == [
        "proved",
        "suspect",
    ]


# Readings


def test_an_absolute_value_after_a_slash_stays_in_the_denominator(last):
    assert last(r"w = e^{-1/b|x|}").reading == last(r"w = e^{-1/(b|x|)}").reading


def test_the_inverse_of_a_named_function_is_not_its_reciprocal(last):
    assert last(r"\mathrm{CDF}^{-1}(u) \, \mathrm{CDF}(u) = 1").status not in HOLDS


def test_a_power_after_the_bracket_of_a_trace_may_belong_to_the_trace(last):
    formula = r"\ln \mathrm{Tr}(\rho E)^{n} = n \ln \mathrm{Tr}(\rho E)"
    assert last(formula).status in HOLDS


def test_a_commutator_after_a_small_parameter_is_no_call(last):
    formula = r"\rho = \rho_0 + i \epsilon CDOT [\rho_0, H]"
    assert (
        last(formula.replace("CDOT", "")).reading == last(formula.replace("CDOT", r"\cdot")).reading
    )


def test_a_repair_does_not_spoil_the_side_that_is_right(last):
    spread = r"\frac{\sum_k c_k x_k^2}{\langle u|u\rangle}"
    spread += r" - \left(\sum_k \frac{c_k x_k}{\langle u|u\rangle}\right)^2"
    found = last(
        rf"D = {spread}"
        r" = \frac{\sum_k c_k x_k^2 - \left(\sum_k c_k x_k\right)^2}{\langle u|u\rangle}"
    )
    assert found.status not in HOLDS
    assert "1/2" not in found.repair and r"\sqrt" not in found.repair


def test_a_definition_that_names_itself_does_not_hang(check):
    body = r"""
    \[ f^{(k)}(\mathbf{x}^k) = \frac{1}{Q} \sum_{M=k}^\infty \frac{a^M}{(M-k)!}
       \int e^{-\beta H_M} d\mathbf{x}^{M-k} \]
    \[ c_k := \frac{1}{k! V} \int_{V^k} G^{(k)}(\mathbf{x}^k) \, d\mathbf{x}^k \]
    \[ \ln Q = V \sum_{k=1}^\infty c_k a^k \]
    \[ f^{(k)}(\mathbf{x}^k) = \frac{a^k}{Q} \sum_{M=0}^\infty \frac{a^M}{M!}
       \int e^{-\beta H_{M+k}} d\mathbf{x}^{M}
       = a^k e^{-\beta H_k} \langle e^{-\beta G} \rangle \]
    """
    assert "suspect" not in statuses(check(body))


# False alarms


def test_conditions_with_different_numbers_name_different_quantities(check):
    body = r"Take $A = 1$. \begin{gather} P(y | n = 1\,000, A) = 0.0127,"
    body += r" \\ P(y | n = 2\,000, A) = 0.0150. \end{gather}"
    assert "suspect" not in statuses(check(body))


def test_a_word_of_one_letter_between_equations_is_no_factor(check):
    body = r"\begin{align} u &= a b & & \text{y} & v &= a - b \end{align}"
    body += r"\[ u + v = a b + a - b \]"
    assert "suspect" not in statuses(check(body))


def test_a_function_with_a_bracketed_superscript_is_called(check):
    body = r"""
    \[ P = 4 \pi \left(r + \frac{d}{2}\right)^2 c^{(1)}\left(r + \frac{d}{2}\right) \]
    Put $r = \frac{d}{2}$ and $c^{(1)}(d; \eta) := c \, h^{(2)}(d)$. Then
    \[ P = 4 \pi d^2 c \, h^{(2)}(d) \]
    """
    assert "suspect" not in statuses(check(body))


# False proofs


def test_a_point_of_expansion_is_no_premise(check):
    body = r"""
    \[ h(s) = \left(1 - \frac{s^2}{s_0^2}\right) \sum_{j=0}^\infty h_j s^{2j+1} \]
    \[ w = \frac{h(s)}{|1 - s^2|^{p}} \]
    \begin{align} &w = h'(s_0) (s_0^2 - 1)^{-p} (s - s_0) + \cdots
    && \text{for $s \simeq s_0$} \end{align}
    The slope at $s = s_0$ is
    \[ L = -b w'(s_0) = 17 b^5 s_0 \, h'(s_0) \]
    """
    assert check(body)[-1].status not in HOLDS


def test_a_conditional_bar_is_not_a_comma(last):
    assert last("I = H(x) - H(x|y)", "I = H(x) - H(x,y)").status not in HOLDS


@cases(
    "body",
    average=r"For any function $g$, \[ \langle g(-W[x]) \rangle = -\langle g(W[x]) \rangle \]",
    derivative=r"For an arbitrary function $f$, \[ y \frac{\partial f(xy)}{\partial y} = f(xy) \]",
)
def test_an_arbitrary_function_is_no_factor(check, body):
    assert check(body)[-1].status not in HOLDS


def test_a_caption_is_no_premise(check):
    body = r"""
    \[ u = \cos(\omega t) + 3 \sin(\omega t) \]
    \begin{figure}\caption{$t = 0$}\end{figure}
    In general, then, \[ u = \cos(\omega t) + 7 a \sin^2(\omega t) \]
    """
    assert check(body)[-1].status not in HOLDS


def test_a_list_of_values_is_no_equation(check):
    body = r"\[ a_K = f(K), \qquad K = K', K''. \] \[ b_K = h(K), \qquad K = K', K''. \]"
    assert not set(statuses(check(body))) & set(HOLDS)


def test_a_state_is_not_a_number_density(check):
    body = r"Let $\rho = \sum_j p_j |u_j\rangle\langle u_j|$."
    body += r" We assume that it is stationary: \[ [\rho, H] = 0 \]"
    assert check(body)[-1].status not in HOLDS


def test_exponentials_of_operators_do_not_cancel_across_a_state(check):
    body = r"""
    With Pauli matrices $\sigma_1$, $\sigma_3$ and a density matrix $\rho$, two channels are
    \[ \Lambda(\rho) = \frac{1}{2} \left(\rho + e^{i t \sigma_3} \rho e^{-i t \sigma_3}\right) \]
    \[ \Lambda(\rho) = \frac{1}{2} \left(\rho + e^{i t \sigma_1} \rho e^{-i t \sigma_1}\right) \]
    """
    assert check(body)[-1].status not in HOLDS


def test_the_signature_of_a_map_is_no_limit(check):
    found = check(r"\[ \mathcal{E}: \mathcal{B}(H) \rightarrow \mathcal{B}(H) \]")
    assert not set(statuses(found)) & set(HOLDS)


def test_derivatives_that_all_vanish_support_nothing(check):
    body = r"""
    \[ \beta a := \frac{\beta A}{V} \]
    \[ \beta P = c - \beta a + c \left(\frac{\partial \beta a}{\partial c}\right)_{V,T}
       = c - \beta a
       + c \sum_{j=1}^m y_j \left(\frac{\partial \beta a}{\partial y_j}\right)_{V,T} \]
    \[ \beta P = c - \beta a + 9 c^3 \sum_{k=1}^M z_k
       \left(\frac{\partial \beta a}{\partial z_k}\right)_{V,T} \]
    """
    assert check(body)[-1].status not in HOLDS


@pytest.mark.parametrize("words", ["We observe", "Take the measurement", "The outcome is"])
def test_the_outcome_of_a_measurement_is_no_operator_identity(check, words):
    body = words + r" $K = \lambda$. \[ K P |\psi\rangle = \lambda P |\psi\rangle \]"
    assert check(body)[-1].status not in HOLDS


def test_a_phase_does_not_decay(check):
    body = r"As $b \to \infty$, \[ \sin(w (b - t))"
    body += r" = \frac{1}{2i} [e^{i w (b-t)} - e^{-i w (b-t)}] \to \frac{1}{2i} e^{i w (b-t)} \]"
    assert check(body)[-1].status == "partly"


@pytest.mark.parametrize(
    ("heading", "citation", "holds"),
    [("section", "", True), ("chapter", "", False), ("chapter", r"By \eqref{wind},", True)],
)
def test_an_equation_of_another_chapter_counts_only_if_cited(check, heading, citation, holds):
    body = r"\chapter{Winds} \begin{equation} \label{wind} P = a^2 \rho \end{equation}"
    body += rf"\{heading}{{Cores}} {citation} \[ \frac{{P}}{{\rho}} = a^2 \]"
    assert (check(body)[-1].status in HOLDS) == holds


@pytest.mark.parametrize(
    "before", ["", r"\section{An example} The speed of sound is $a = \sqrt{R T / \mu}$."]
)
def test_what_the_text_lets_vary_is_not_held_constant(check, before):
    body = before + r"\section{A wind} With $T = T(r)$ and $\rho = \rho(r)$,"
    body += r" \[ \frac{d}{dr} \left(\frac{R T \rho}{\mu}\right)"
    body += r" = \frac{R T}{\mu} \frac{d\rho}{dr} \]"
    assert check(body)[-1].status not in HOLDS


def test_an_approximation_in_passing_serves_one_step(check):
    body = r"\[ y = \mu + c E_F^2 \] In the second term we set $E_F \approx \mu$."
    body += r" Then \[ y \approx \mu + c \mu^2 \] The energy is found next. It has two terms."
    body += r" \[ U = \frac{\mu^3}{E_F} \] \[ U \approx \mu E_F \]"
    *_, near, _, far = statuses(check(body))
    assert near in HOLDS
    assert far not in HOLDS


@pytest.mark.parametrize(
    ("before", "after", "holds"),
    [
        (r"\begin{example}", r"\end{example}", False),
        (r"\begin{example}", "", True),
        (r"\begin{theorem}", r"\end{theorem} \begin{proof}", False),
        (r"\begin{theorem}", r"\end{theorem} \begin{proof} Clear. \end{proof}", True),
    ],
)
def test_examples_end_and_proofs_do_not_assume_their_theorem(check, before, after, holds):
    body = before + r" \[ g(x) = x^p \] " + after + r" \[ g(x y) = g(x) g(y) \]"
    assert (check(body)[-1].status in HOLDS) == holds


def test_a_definition_of_the_free_energy_does_not_hold_the_entropy_fixed(check):
    body = r"\[ F = U - T S \] \[ S = -\left(\frac{\partial F}{\partial T}\right)_p \]"
    assert check(body)[-1].status not in HOLDS


def test_a_word_in_brackets_is_no_variable(check):
    body = r"\[ P(\text{success}) = a + b \] \[ P(\text{error}) = b + a \]"
    assert check(body)[-1].status not in HOLDS
