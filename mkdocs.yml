site_name: groupchat
site_description: The group chat of LLM agents that knows when to stop and what it cost.
strict: true
use_directory_urls: false # The site opens from a folder, with no server.
exclude_docs: |
  hooks.py
  __pycache__/
hooks: [docs/hooks.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.tabs]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., strategies]
          options:
            preload_modules: [groupchat_strategies]
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
            docstring_section_style: list
            line_length: 80

nav:
  - Start:
      - index.md
      - tutorial.md
  - How-to guides:
      - how-to/models.md
      - how-to/more-providers.md
      - how-to/own-model.md
      - how-to/own-agents.md
      - local-model.md
      - how-to/review.md
      - how-to/documents.md
      - how-to/strategies.md
      - how-to/graphs.md
      - how-to/cost.md
      - how-to/tools.md
      - how-to/python.md
      - how-to/record.md
      - how-to/notebooks.md
      - how-to/team-files.md
      - how-to/cli.md
      - how-to/serve.md
      - how-to/protocols.md
      - how-to/service.md
      - how-to/routing.md
      - how-to/memory.md
      - how-to/evaluation.md
      - how-to/observability.md
      - how-to/temporal.md
      - how-to/migrating.md
  - Concepts:
      - concepts/chats.md
      - concepts/drafts.md
      - concepts/verdicts.md
      - concepts/performance.md
  - Reference:
      - reference/runs.md
      - reference/models.md
      - reference/strategies.md
      - reference/drafts.md
      - reference/review.md
      - reference/documents.md
      - reference/verdicts.md
      - reference/cost.md
      - reference/tools.md
      - reference/record.md
      - reference/display.md
      - reference/team-files.md
      - reference/cli.md
      - reference/serve.md
      - reference/protocols.md
      - reference/guards.md
      - reference/routing.md
      - reference/memory.md
      - reference/evaluation.md
      - reference/observability.md
      - reference/temporal.md
      - reference/limits.md
  - API:
      - reference/api/groupchat.md
      - reference/api/strategies.md
      - reference/api/models.md
      - reference/api/testing.md
      - reference/api/checks.md
      - reference/api/embedders.md
      - reference/api/evaluation.md
      - reference/api/external.md
      - reference/api/reviewing.md
      - reference/api/otel.md
      - reference/api/sandbox.md
      - reference/api/serve.md
      - reference/api/temporal.md
  - Project:
      - ARCHITECTURE.md
      - CONTRIBUTING.md
      - CHANGELOG.md
