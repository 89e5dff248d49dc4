name: fraud_detection_pipeline
catalog: fraud_detection
schema: lakehouse
libraries:
  - glob:
      include: transformations/**
configuration:
  landing: /Volumes/fraud_detection/lakehouse/raw_data
  # The fraud rules. `lochan diff --conf max_payments=3` shows what a change would do.
  max_payments: "4" # in ten minutes
  max_speed_kmh: "900"
  max_times_usual: "10"
