"""The application layer: the command line, model files and reports.

`cli/` parses the arguments of the command `gibbsym` and prints the results. `modelfile/` reads a
model from TOML into the library's objects, and computes the quantities that `gibbsym derive` asks
for. `report/` writes LaTeX documents and draws plots. Imports run from `cli/` to `report/` to
`modelfile/`, and the rest of the package does not depend on them, apart from exporting `gs.plot`
and `gs.check_manuscript`.

Read `cli/main.py` first, which lists every command.
"""
