name: lochan
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Linked into the program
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
  - libnghttp2
  - libmicrohttpd
  - libprotobuf 6.33.*
  - librdkafka
  - libcurl
  - aws-c-auth
  - tzdata
  # Python pipelines and notebooks
  - python 3.12.*
  - pip
  # Build
  - gcc 14.*
  - cmake
  - ninja
  - pkg-config
  - nodejs
  - patchelf
  # Checks
  - cmocka
  - clang-tools
  - clang-format
