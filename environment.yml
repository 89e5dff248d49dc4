name: lochan
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Linked into the program
  - libduckdb 1.5.*
  - glib
  - json-c
  - libfyaml
  - libsqlite
  - pcre2
  - snappy
  - zlib
  - xxhash
  - libedit
  - croaring
  - openssl
  - tzdata
  # Build
  - gcc 14.*
  - cmake
  - ninja
  - pkg-config
  - nodejs
  # Checks
  - python 3.12.*
  - pip
  - cmocka
  - clang-tools
  - clang-format
