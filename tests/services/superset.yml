# Apache Superset pins older libraries than the other tests use, so it has an environment of its own.
name: lochan-superset
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python 3.11.*
  - pip
