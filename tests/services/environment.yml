name: lochan-services
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openjdk 21.*
  - maven
  - postgresql 16.*
  - psqlodbc
  - unixodbc
  - minio-server
