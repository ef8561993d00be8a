"""The command line of `gibbsym`, built with Typer.

Read `main.py` first. It declares the commands and their options, turns errors into exit statuses,
and imports the module that does a command's work only when that command runs:

- `claims_command.py` for `paper`, and for `check` on derivation scripts;
- `check_command.py` for `check` on a LaTeX manuscript;
- `derive_command.py` for the output of `derive`;
- `infer_commands.py` for `estimate`, `compare` and `search`.

`options.py` parses the values of options. `output.py` prints text, tables and JSON, and saves
plots.
"""
