name: cards
catalog: demo
schema: cards
libraries:
  - glob:
      include: transformations/**
configuration:
  landing: ../../build/demo/landing
