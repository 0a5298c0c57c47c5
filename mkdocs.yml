site_name: thermo-pacs
strict: true
use_directory_urls: false  # so that the pages open from a folder too
hooks: [docs/hooks/pages.py]
exclude_docs: hooks/
extra_css: [manual.css]
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another host
  sticky_navigation: false
  navigation_depth: 2

markdown_extensions:
  - attr_list
  - codehilite: {noclasses: true, guess_lang: false}
  - toc: {permalink: "#"}

nav:
  - Overview: index.md
  - For clinicians:
      - clinic/taking-pictures.md
      - clinic/checking-sides.md
      - clinic/reading-results.md
      - clinic/limits.md
      - clinic/console.md
  - For IT:
      - it/install.md
      - it/pacs.md
      - it/cameras.md
      - it/ehr.md
      - it/console.md
      - it/security.md
      - it/monitoring.md
      - it/jobs.md
      - it/backup.md
      - it/scaling.md
      - it/upgrade.md
  - For researchers:
      - research/training.md
      - research/evaluation.md
      - research/bundles.md
      - methods.md
      - Segmenter's model card: research/sole_segmenter.md
      - Classifier's model card: research/foot_pattern.md
  - Reference:
      - reference/configuration.md
      - reference/commands.md
      - reference/files.md
      - reference/formats.md
      - reference/python.md
      - reference/findings.md
      - reference/measurements.md
      - reference/dicom-conformance.md
      - reference/dicom-results.md
      - reference/fhir.md
      - reference/hl7.md
  - About:
      - architecture.md
      - figures.md
      - development.md
      - changelog.md
