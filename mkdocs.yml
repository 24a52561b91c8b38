site_name: clln-lab
site_dir: build/manual
use_directory_urls: false  # So that it opens from the disk.
strict: true
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
theme: {name: readthedocs, highlightjs: false, navigation_depth: 3}
extra_css: [manual.css]
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight: {noclasses: true}
exclude_docs: "*.py*"
hooks: [docs/exports.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            allow_inspection: false  # The source is read, and nothing is imported.
            preload_modules: [numba_kernels]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            line_length: 100
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            docstring_options: {warn_missing_types: false}

nav:
  - index.md
  - Guide:
      - guide/tutorial.md
      - guide/choosing.md
      - guide/your_network.md
      - guide/your_data.md
      - guide/diode_networks.md
      - guide/your_devices.md
      - guide/your_rules.md
      - guide/spice.md
      - guide/vendor_models.md
      - guide/recordings.md
      - guide/cluster.md
  - Reference:
      - reference/glossary.md
      - reference/circuit_model.md
      - reference/engines.md
      - reference/formats.md
      - reference/statistics.md
      - reference/performance.md
      - reference/architecture.md
      - Python interface:
          - reference/api/circuits.md
          - reference/api/netlists.md
          - reference/api/analysis.md
          - reference/api/studies.md
  - Studies:
      - studies/sdil_ladder.md
      - studies/hardware_tier.md
      - studies/hardware_ladder.md
      - studies/tolerance.md
      - studies/board_twin.md
      - studies/task_switching.md
      - studies/deep_networks.md
      - studies/digits.md
      - studies/plugin_transfer.md
      - studies/learned_gates.md
      - studies/operator_library.md
      - studies/boolean_automaton.md
