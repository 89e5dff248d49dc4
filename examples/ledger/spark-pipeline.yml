name: ledger_declared
catalog: main
schema: ledger_declared
libraries:
  - glob:
      include: transformations/**
configuration:
  landing: /Volumes/main/bronze/files/raw_transactions
