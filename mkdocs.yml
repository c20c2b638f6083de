# scripts/docs builds this. The hooks add README.md as the front page, the source files that pages
# link to, and the pages of the Python reference.
site_name: spiketrace
site_description: Online learning for spiking and recurrent networks
site_dir: build/site
use_directory_urls: false  # So that the pages can also be opened from the disk.
hooks:
  - scripts/manual/repository.py
  - scripts/manual/reference.py

nav:
  - Home: index.md
  - Getting started:
      - Installing: installing.md
      - Concepts: concepts.md
      - Tutorial: tutorial.md
      - PyTorch: pytorch.md
      - From braintrace or snnTorch: migrating.md
  - Models and learning:
      - Python: python.md
      - C++: cpp.md
      - Training: training.md
      - Live streams: streams.md
      - Learning rules: learning-rules.md
      - Neurons: neurons.md
      - Spikes and simulation: events.md
      - Symbolic shapes: shapes.md
      - GPUs: gpu.md
      - Export: export.md
  - The command and its data:
      - Command line: command-line.md
      - Configuration: configuration.md
      - Data sets: data-sets.md
      - File formats: formats.md
  - Logic:
      - Known and possible: logic.md
      - Probabilities: probability.md
      - Learning from rules: rules-as-loss.md
  - Python reference:
      - All names: reference.md
  - About:
      - Benchmarks: benchmarks.md
      - Architecture: architecture.md
not_in_nav: /source/

# Under --strict, each warning fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The theme would load its fonts from another host.
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false  # Only the source is read, so nothing needs to be compiled.
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false  # Many are keywords that **options takes.
            docstring_section_style: list
            filters: ["!^_"]
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
