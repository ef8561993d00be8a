"""Reading data files, arrays and data frames into a `Sample`.

Read `read_sample.py` first. It works in two stages. First the input becomes a `Table` of text
cells: `csv_lines.py` splits text into cells and `table.py` finds the header, `sheets.py` reads
workbooks, arrays and data frames, and `json_data.py` reads JSON. Nested counts in JSON need no
table, and become a sample at once. Then the columns are interpreted, by `quantum_layouts.py` (Pauli
settings, Pauli means and photon coincidences) or by `classical_layouts.py`.

Input that could be read in two ways raises an error that names the option to set. `text_files.py`
has helpers that the reader of model files uses too.
"""
