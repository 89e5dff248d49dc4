name: "{{name}}"
catalog: main
schema: "{{name}}"
libraries:
  - glob:
      include: transformations/**
configuration:
  # SQL reads this as ${landing}. A relative path starts at this file's folder.
  landing: landing
