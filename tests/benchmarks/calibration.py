"""How often the 68% intervals of a qubit hold the truth, with α given and inferred."""

import os

import numpy as np
import simulate

import gibbsym as gs

RUNS = int(os.environ.get("RUNS", 2000))
LEVELS = {
    "ising": gs.GibbsManifold(["Z"]),
    "full": gs.GibbsManifold({"X": "X", "Y": "Y", "Z": "Z"}),
}


def covered(bloch, sample, alpha, seed):
    found = gs.estimate(LEVELS["full"], sample, alpha, rng=seed).estimates
    pairs = [(found["X"], bloch[0]), (found["Z"], bloch[2])]
    return [e.interval[0] <= x <= e.interval[1] for e, x in pairs] + [
        abs(e.mean - x) <= e.error for e, x in pairs
    ]


def line(title, results):
    print(
        f"| {title} | " + " | ".join(f"{share:.1%}" for share in np.mean(results, axis=0)) + " |",
        flush=True,
    )


def run():
    rng = np.random.default_rng(0)
    print(
        "| Qubit | Interval for ⟨X⟩ | for ⟨Z⟩ | Mean ± error for ⟨X⟩ | for ⟨Z⟩ | Ising loses |\n"
        + "|---" * 6
        + "|"
    )
    for r in (0.73, 0.995):
        samples = (simulate.qubit([0, 0, r], 20_000, rng) for _ in range(RUNS))
        line(
            f"r = {r}, N = 20,000",
            [
                [*covered([0, 0, r], s, None, i), gs.compare(LEVELS, s, rng=i).best != "ising"]
                for i, s in enumerate(samples)
            ],
        )
    for alpha in (1, 5):
        states = [simulate.bloch_from_prior(alpha, rng) for _ in range(RUNS)]
        samples = [simulate.qubit(bloch, 30, rng) for bloch in states]
        for how, given in (("given", alpha), ("inferred", None)):
            runs = enumerate(zip(states, samples, strict=True))
            line(
                f"From the prior, α = {alpha} {how}, N = 30",
                [covered(b, s, given, i) for i, (b, s) in runs],
            )
