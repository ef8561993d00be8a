"""One row of the table that docs/benchmarks.md records."""


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def row(work, ours, peer="", theirs=None):
    ratio = f"{float(f'{theirs / ours:.3g}'):g}×" if theirs else ""
    print(
        f"| {work} | {duration(ours)} | {peer} | {duration(theirs) if theirs else ''} | {ratio} |",
        flush=True,
    )
