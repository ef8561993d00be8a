site_name: gibbsym
site_description: Derive, prove, typeset and evaluate Gibbs states, classical and quantum
# Links name their file, so that the built pages open without a server.
use_directory_urls: false
hooks: [docs/site/hooks.py]
extra_css: [site/manual.css]
exclude_docs: |
  site/*.py
  __pycache__/
not_in_nav: derivations/index.md
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer]
extra:
  generator: false

markdown_extensions:
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.arithmatex: {generic: true, inline_syntax: [dollar], block_syntax: [dollar]}
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/site/docstrings.py]
            docstring_style: numpy
            docstring_section_style: list
            # The signatures have the types, so a docstring need not repeat them.
            docstring_options: {warn_missing_types: false}
            # The second pattern names members that only gibbsym itself calls.
            filters: ["!^_", "!^(read|table|model|pieces|triplets|entries|on|is_trace)$"]
            inherited_members: true
            members_order: source
            line_length: 80
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_labels: false
            show_attribute_values: false

nav:
  - Home: index.md
  - Check a manuscript:
      - Tutorial and guide: manuscripts.md
      - Hints: hints.md
      - Single formulas and scripts: verify.md
      - Identities of operators: identities.md
  - Derive an appendix:
      - Tutorial and guide: derive.md
      - Typesetting: typeset.md
      - Sums, integrals and series: calculus.md
      - Series in a coupling: perturbation.md
      - Continuous variables: continuous.md
      - Phase transitions: phases.md
      - Geometry: geometry.md
      - Quantum information: information.md
      - Large systems: large.md
  - Reproduce a number:
      - Tutorial and guide: reproduce.md
      - Errata of Rau's paper: errata.md
      - Fit a susceptibility: fit.md
  - Infer a state:
      - Tutorial and guide: infer.md
      - Data files: data.md
  - Look something up:
      - Glossary: glossary.md
      - Conventions and limits: conventions.md
      - Methods: methods.md
      - Model files: models.md
      - Example files: examples/index.md
      - Reference:
          - Overview and commands: api.md
          - Operators: reference/operators.md
          - Manifolds: reference/manifolds.md
          - Thermodynamics: reference/thermodynamics.md
          - Quantum information: reference/information.md
          - Numbers and LaTeX: reference/numbers.md
          - Proofs: reference/proofs.md
          - Inference: reference/inference.md
          - Errors: reference/errors.md
      - Changelog: changelog.md
  - Work on gibbsym:
      - Architecture: architecture.md
      - Benchmarks: benchmarks.md
