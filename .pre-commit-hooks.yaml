- id: gibbsym-check
  name: gibbsym check
  description: Checks the equations of a LaTeX manuscript. Give its root file in `args`.
  entry: gibbsym check
  language: python
  files: \.(tex|ltx|sty|cls|hints)$
  pass_filenames: false
  args: ["."]
