name: upi
description: The batch, speed and serving layers, as notebooks and as a declared pipeline.
parameters:
  - name: rows # of history
    default: "500000"
  - name: minutes # of live feed
    default: "120"
  - name: seed
    default: "1"
tasks:
  - task_key: batch_layer
    notebook_task:
      notebook_path: ./00_master_pipeline.py
    max_retries: 1 # Auto Loader stops once when a file brings a new column

  - task_key: live_feed
    depends_on: [{task_key: batch_layer}]
    notebook_task:
      notebook_path: ./04_stream_producer.py

  - task_key: speed_layer
    depends_on: [{task_key: live_feed}]
    notebook_task:
      notebook_path: ./05_stream_consumer.py

  - task_key: serving_layer
    depends_on: [{task_key: speed_layer}]
    notebook_task:
      notebook_path: ./06_serving_analysis.py

  - task_key: declared
    depends_on: [{task_key: live_feed}]
    pipeline_task:
      pipeline_id: ./spark-pipeline.yml

  - task_key: masks
    depends_on: [{task_key: serving_layer}, {task_key: declared}]
    notebook_task:
      notebook_path: ./masks.py
