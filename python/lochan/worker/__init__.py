"""The processes that run users' functions. src/connect/udf/worker.h is the other end."""
