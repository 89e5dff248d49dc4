name: cards
description: Loads two weeks of card payments, then a later delivery.
parameters:
  - name: rows
    default: "100000"
  - name: seed
    default: "1"
tasks:
  - task_key: first_delivery
    notebook_task:
      notebook_path: ./data_generator.py
      base_parameters: {delivery: first}

  - task_key: load_first
    depends_on: [{task_key: first_delivery}]
    pipeline_task:
      pipeline_id: ./spark-pipeline.yml

  - task_key: later_delivery
    depends_on: [{task_key: load_first}]
    notebook_task:
      notebook_path: ./data_generator.py
      base_parameters: {delivery: later}

  - task_key: load_later
    depends_on: [{task_key: later_delivery}]
    pipeline_task:
      pipeline_id: ./spark-pipeline.yml
