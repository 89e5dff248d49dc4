name: lochan-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang 23.*
  - compiler-rt 23.*
  - libstdcxx-devel_linux-64
