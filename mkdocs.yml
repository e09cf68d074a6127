site_name: bearing_zoo
site_description: Keras models that find rolling-bearing faults in vibration recordings
strict: true
theme:
  name: readthedocs
hooks: [tools/mkdocs_hooks.py]
exclude_docs: |
  *.toml
  superseded.csv
not_in_nav: |
  /presets/
  /results/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: { returns_multiple_items: false, returns_named_value: false }
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
nav:
  - Home: index.md
  - Quickstart: quickstart.md
  - Using models:
      - Diagnose: diagnose.md
      - Monitor: monitor.md
      - Fine-tune: finetune.md
      - Predict: predict.md
      - Export: export.md
      - Plain Keras: keras.md
      - File formats: formats.md
  - Research:
      - Reproduce the tables: reproduce.md
      - Your own network: tutorial.md
      - Data sets: datasets.md
      - Experiments: experiments.md
      - Models: models.md
      - Results: results.md
      - Performance: performance.md
  - Reference:
      - Python API: api.md
      - API reference: reference.md
      - Glossary: glossary.md
      - Contributing: contributing.md
      - Changelog: changelog.md
