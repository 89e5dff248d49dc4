name: Financial_Transactions_Pipeline
description: Loads new exports into bronze, silver and gold, and reconciles them.
parameters:
  - name: rows
    default: "50000"
  - name: seed
    default: "1"
schedule: # kept by `lochan serve`
  quartz_cron_expression: "0 0 6 * * ?"
  timezone_id: UTC
tasks:
  # These four stand in for yesterday's run and today's export. With real files, delete them, and
  # the `depends_on` of `bronze` and `declared`.
  - task_key: first_file
    notebook_task:
      notebook_path: ./Generate_Transactions.py
      base_parameters: {delivery: first}

  - task_key: first_bronze
    depends_on: [{task_key: first_file}]
    notebook_task:
      notebook_path: ./Ingest_Financial_Transactions.sql

  - task_key: first_silver
    depends_on: [{task_key: first_bronze}]
    notebook_task:
      notebook_path: ./Bronze_to_Silver_Transactions.py

  - task_key: later_file
    depends_on: [{task_key: first_silver}]
    notebook_task:
      notebook_path: ./Generate_Transactions.py
      base_parameters: {delivery: later}

  # The daily chain. A task starts only if the one before it has succeeded.
  - task_key: bronze
    depends_on: [{task_key: later_file}]
    notebook_task:
      notebook_path: ./Ingest_Financial_Transactions.sql

  - task_key: silver
    depends_on: [{task_key: bronze}]
    notebook_task:
      notebook_path: ./Bronze_to_Silver_Transactions.py

  - task_key: gold
    depends_on: [{task_key: silver}]
    notebook_task:
      notebook_path: ./Silver_to_Gold_Aggregations.sql

  - task_key: reconcile
    depends_on: [{task_key: gold}]
    notebook_task:
      notebook_path: ./Reconcile.sql

  # The same flow in declarative SQL.
  - task_key: declared
    depends_on: [{task_key: later_file}]
    pipeline_task:
      pipeline_id: ./spark-pipeline.yml
