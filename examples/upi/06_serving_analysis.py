# Databricks notebook source
# MAGIC %md
# MAGIC # The serving layer
# MAGIC Views over both layers, how well the rule did, and four figures.

# COMMAND ----------

import matplotlib.pyplot as plt
from databricks.sdk.runtime import display, spark
from pyspark.sql import functions as F

from layers import SCHEMA, VOLUMES, planted_attacks

spark.sql(f"USE {SCHEMA}")
planted_attacks(VOLUMES).write.mode("overwrite").saveAsTable("planted_attacks")

# COMMAND ----------

# MAGIC %run ./transformations/serving

# COMMAND ----------

print("Precision and recall on synthetic data. They say nothing about real fraud.")
display(spark.table("serving_detection_quality"))

# COMMAND ----------

plt.rcParams["figure.constrained_layout.use"] = True
merchants = spark.table("gold_merchant_daily")
crore = (F.sum("total_amount") / 10_000_000).cast("double").alias("crore")

largest = merchants.groupBy("receiver_upi_id").agg(crore).orderBy(F.desc("crore")).limit(10)
axes = largest.toPandas().plot.barh(x="receiver_upi_id", legend=False)
axes.set(title="The ten largest merchants", xlabel="₹ crore", ylabel="")
axes.invert_yaxis()
plt.show()

# COMMAND ----------

share = (100 * F.sum("fraud_count") / F.sum("txn_count")).alias("percent")
daily = merchants.groupBy("txn_date").agg(share).orderBy("txn_date")
axes = daily.toPandas().plot(x="txn_date", marker="o", rot=30, legend=False)
axes.set(title="Fraud candidates", xlabel="", ylabel="% of payments", ylim=(0, None))
plt.show()

# COMMAND ----------

hourly = spark.table("gold_city_hourly").toPandas()
grid = hourly.pivot(index="city", columns="txn_hour", values="txn_count").reindex(columns=range(24))
figure, axes = plt.subplots()
figure.colorbar(axes.imshow(grid, aspect="auto", cmap="Blues"), label="Payments")
axes.set_yticks(range(len(grid)), grid.index)
axes.set(title="Payments by city and hour", xlabel="Hour (UTC)")
plt.show()

# COMMAND ----------

found = spark.table("serving_fraud_cases").select("fraud_score", F.lit("Cases").alias("series"))
planted = spark.table("planted_attacks").select(
    F.lit("Planted attacks").alias("series"), F.col("planted_score").alias("fraud_score")
)
scores = found.unionByName(planted).groupBy("fraud_score").pivot("series").count()
axes = scores.orderBy("fraud_score").toPandas().plot.bar(x="fraud_score", rot=0)
axes.set(title="Cases and attacks, on synthetic data", xlabel="Score")
plt.show()
