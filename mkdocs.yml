site_name: maniport
theme:
  name: readthedocs
  highlightjs: false
extra_css: [tables.css]
exclude_docs: "*.py"
nav:
  - index.md
  - adapting.md
  - trust.md
  - labelling.md
  - aligning.md
  - embedding-models.md
  - asking.md
  - choosing.md
  - files.md
  - large-data.md
  - maths.md
  - benchmarks.md
  - benchmarks-alignment.md
  - data.md
  - reference.md
  - contributing.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            inherited_members: true
            show_root_heading: true
            show_source: false
            show_bases: false
            heading_level: 3
