# `mkdocs serve` shows the manual in a browser, and `mkdocs build` writes it to site/.
site_name: Avatar
use_directory_urls: false  # so that the built site opens from a folder, with no server
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another host
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            filters: ["!^_"]
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
nav:
  - index.md
  - tutorial.md
  - usage.md
  - Teaching:
      - viewer.md
      - labels.md
      - learning.md
      - rules.md
      - features.md
      - filters.md
  - Results:
      - report.md
      - screening.md
      - explaining.md
      - paraview.md
      - notebooks.md
      - cluster.md
  - Data:
      - meshes.md
      - images.md
      - tables.md
  - Reference:
      - reference.md
      - plugins.md
      - limits.md
      - performance.md
      - architecture.md
      - changelog.md
