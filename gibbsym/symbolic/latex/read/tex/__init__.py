r"""The part of TeX that expands commands. Nothing here typesets, and nothing is run.

Tokens wait in a `Stream` (`stream.py`). When a command comes up, `signatures.py` takes its
arguments from the stream, and its replacement is put back in front. `macros.py` holds the
definitions that are in force, `definitions.py` reads `\newcommand` and its kin, and
`conditionals.py` decides `\ifx` and its kin. Read `expander.py` first: it is the loop round them.
"""
