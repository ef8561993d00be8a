"""The entry point of the command `gibbsym`: its subcommands and their options.

Each subcommand imports the modules that do its work only when it runs, so that start-up is quick.
"""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gibbsym import __version__
from gibbsym.errors import GibbsymError

_SURPRISE, _BAD_INPUT = 1, 2  # exit statuses
#: SymPy makes many objects and few cycles, and Python's default spends a tenth of a run on them.
_OBJECTS_PER_COLLECTION = 100_000
_MANUSCRIPTS = (".tex", ".ltx", ".latex", ".zip", ".gz", ".tgz", ".tar")

app = typer.Typer(
    help="Derive, prove, typeset and infer Gibbs states.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Digits = Annotated[int, Option(min=1, max=10_000, help="Significant digits of each number.")]
Report = Annotated[
    Path | None, Option(metavar="NAME.tex", help="Write a LaTeX report, its macros and a PDF.")
]
Label = Annotated[str | None, Option(help="Only the claims with this label.")]
Model = Annotated[Path, Argument(metavar="MODEL.toml", help="The model file.")]
Data = Annotated[
    Path, Argument(metavar="DATA", help="A CSV, TSV or JSON file, a workbook or a .npy array.")
]
Level = Annotated[str | None, Option(help="One of the model's [levels].")]
Alpha = Annotated[float | None, Option(help="The prior's strength. Inferred by default.")]
Method = Annotated[str, Option(help="auto, exact, laplace or paper.")]
Where = Annotated[list[str] | None, Option(metavar="COLUMN=VALUE", help="Use only these rows.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw a figure, as PNG, PDF or SVG.")]
Seed = Annotated[int, Option(min=0, help="Seeds the numerical integration.")]


@contextmanager
def _command() -> Iterator[None]:
    """Wrap a command's work, and turn an input error into a one-line message and exit status 2.

    Meanwhile Python's limit on the digits of an integer is lifted, and garbage is collected less
    often.
    """
    digit_limit, thresholds = sys.get_int_max_str_digits(), gc.get_threshold()
    sys.set_int_max_str_digits(0)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    except BrokenPipeError:
        raise
    except (GibbsymError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(_BAD_INPUT) from None
    finally:
        sys.set_int_max_str_digits(digit_limit)
        gc.set_threshold(*thresholds)


def _version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    os.environ.setdefault("SYMPY_CACHE_SIZE", "20000")  # a derivation outgrows the usual 1,000
    atexit.register(gc.freeze)  # or else Python would search all objects for cycles as it ends
    if isinstance(sys.stdout, TextIOWrapper):  # not every terminal can show χ²
        sys.stdout.reconfigure(errors="backslashreplace")


@app.command()
def paper(
    section: Annotated[
        str | None, Option(help="Only one section (2 to 6) or appendix (A to G).")
    ] = None,
    label: Label = None,
    digits: Digits = 12,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Derive, check and reproduce Rau's paper."""
    from gibbsym.app.cli.claims_command import run
    from gibbsym.claims.derivation import paper_files

    with _command():
        title = "Inferring the Gibbs state of a small quantum system: a check"
        files = paper_files(section, label)
        passed = run(files, label, digits, report, title, as_json, in_parallel=True)
    raise typer.Exit(0 if passed else _SURPRISE)


@app.command()
def check(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="A manuscript's root .tex file, folder or archive; or .py scripts with claims.",
        ),
    ],
    model: Annotated[
        Path | None,
        Option(metavar="MODEL.toml", help="A model that the manuscript must agree with."),
    ] = None,
    hints: Annotated[
        Path | None, Option(metavar="FILE", help="Hints, for a source that you cannot edit.")
    ] = None,
    only: Annotated[
        list[str] | None,
        Option(metavar="PLACE", help="Check one statement, by its label or as file:line."),
    ] = None,
    jobs: Annotated[
        int | None,
        Option(min=1, help="Processes for a long manuscript; by default one for each core."),
    ] = None,
    every: Annotated[
        bool, Option("--all", help="List every statement of the manuscript, not only the suspects.")
    ] = False,
    label: Label = None,
    digits: Digits = 12,
    report: Annotated[
        Path | None,
        Option(metavar="NAME.tex", help="Write a report. For a manuscript also .html or .sarif."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Check a LaTeX manuscript, or run your own derivations.

    Exits 1 if an equation is suspect, or a claim ends otherwise than it expects.
    Exits 2 if nothing could be read.
    """
    with _command():
        if any(path.is_dir() or path.suffix.lower() in _MANUSCRIPTS for path in files):
            from gibbsym.app.cli import check_command

            if len(files) > 1 or label:
                raise GibbsymError(
                    "a manuscript is checked whole; give its root file, and no --label"
                )
            request = check_command.Request(files[0], model, hints, only or [], jobs)
            passed = check_command.run(request, report, as_json, every)
        else:
            from gibbsym.app.cli.claims_command import run

            if model or hints or only or every:
                raise GibbsymError(
                    "--model, --hints, --only and --all are for a manuscript, a .tex file"
                )
            passed = run(files, label, digits, report, "Checked claims", as_json)
    raise typer.Exit(0 if passed else _SURPRISE)


@app.command()
def derive(
    model: Model,
    show: Annotated[
        list[str] | None,
        Option(metavar="KEY", help="Only these quantities, such as entropy,inverse."),
    ] = None,
    level: Level = None,
    cumulant: Annotated[int | None, Option(min=1, help="The cumulants of this order.")] = None,
    limit: Annotated[
        str | None, Option(help="zero_temperature, low_temperature or high_temperature.")
    ] = None,
    order: Annotated[
        int,
        Option(
            min=1, max=20, help="Stop at O(β^order) when hot, or after so many terms when cold."
        ),
    ] = 1,
    at: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Values for symbols, as in J=1,h=0.5.")
    ] = None,
    fit: Annotated[
        str | None, Option(metavar="MEANS", help="The state with these means, as in 0.1,0.3.")
    ] = None,
    digits: Digits = 15,
    latex: Annotated[bool, Option("--latex", help="Print LaTeX.")] = False,
    report: Report = None,
    appendix: Annotated[
        Path | None,
        Option(metavar="NAME.tex", help="Write the report's body alone, to \\input into a paper."),
    ] = None,
    plot: Plot = None,
    against: Annotated[
        str | None, Option(metavar="NAME=LOW:HIGH", help="The axis of the plot.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print a model's closed forms as text, LaTeX or values."""
    from gibbsym.app.cli import derive_command, options, output
    from gibbsym.app.modelfile.derived import work_out
    from gibbsym.app.modelfile.model_file import ModelFile
    from gibbsym.app.modelfile.quantities import FLOAT_DIGITS, Selection
    from gibbsym.gibbs.numeric.runner import progress_bar

    with _command():
        files = derive_command.Files(report, appendix, plot, against)
        selection = Selection(level, options.split(show or []), cumulant, limit, order)
        given = options.assignments(options.split(at or []))
        values = {name: options.constant(text) for name, text in given.items()}
        means = [options.constant(text) for text in options.split([fit] if fit else [])]
        with progress_bar("Deriving"):
            derived = work_out(ModelFile(model), selection, values, means, digits)
        if derived.rough and digits > FLOAT_DIGITS:
            output.warn(
                f"Without a closed form there are {FLOAT_DIGITS} digits, not {digits}, "
                f"of {', '.join(derived.rough)}."
                + " A large system's is sought only with --digits 16 or more."
                * (digits < 16)
            )
        files.write(derived)
        if as_json:
            derive_command.print_json(derived)
        elif latex:
            derive_command.print_latex(derived)
        else:
            derive_command.print_text(derived)


@app.command()
def estimate(
    model: Model,
    data: Data,
    level: Level = None,
    alpha: Alpha = None,
    method: Method = "auto",
    where: Where = None,
    plot: Plot = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Infer the state, with error bars."""
    from gibbsym.app.cli.infer_commands import Inference

    with _command():
        Inference(model, data, where or [], plot, as_json).estimate(level, alpha, method, seed)


@app.command()
def compare(
    model: Model,
    data: Data,
    alpha: Alpha = None,
    method: Method = "auto",
    where: Where = None,
    plot: Plot = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Weigh the model's levels of description against each other."""
    from gibbsym.app.cli.infer_commands import Inference

    with _command():
        Inference(model, data, where or [], plot, as_json).compare(alpha, method, seed)


@app.command()
def search(
    model: Model,
    data: Data,
    level: Level = None,
    alpha: Alpha = None,
    keep: Annotated[int, Option(min=1, help="How many subsets to list.")] = 10,
    where: Where = None,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Rank the subsets of the model's observables."""
    from gibbsym.app.cli.infer_commands import Inference

    with _command():
        Inference(model, data, where or [], plot, as_json).search(level, alpha, keep)
