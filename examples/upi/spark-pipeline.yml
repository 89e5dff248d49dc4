name: lambda_upi_declared
catalog: main
schema: lambda_upi_declared
libraries:
  - glob:
      include: transformations/**
configuration:
  volumes: /Volumes/main/lambda_upi
  kafka_servers: "" # host:port, to read the live feed from Kafka instead of files
  # In rupees. `lochan diff --conf amount_threshold=40000` shows the alerts gained and lost.
  amount_threshold: "49000"
