# Databricks notebook source
# MAGIC %md
# MAGIC # The batch layer
# MAGIC From nothing to gold. Each step also runs alone, and loads nothing twice if it is repeated.

# COMMAND ----------

# MAGIC %run ./00_data_generator

# COMMAND ----------

# MAGIC %run ./01_bronze_ingestion

# COMMAND ----------

# MAGIC %run ./02_silver_transform

# COMMAND ----------

# MAGIC %run ./03_gold_aggregation
