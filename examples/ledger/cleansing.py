"""Which rows of bronze reach silver, and in what form."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F


def checked(raw: DataFrame) -> DataFrame:
    """Every row, typed and tidied. `removed_because` is NULL in those that belong in silver."""
    # A plain cast would round 1.005 without a word.
    exact = F.trim("amount").rlike(r"^[-+]?\d+(\.\d{1,2}0*)?$")
    typed = raw.withColumns(
        {
            "amount_text": F.col("amount"),
            "amount": F.when(exact, F.col("amount").try_cast("decimal(10, 2)")),
            "transaction_date": F.try_to_timestamp(
                F.trim("transaction_date"), F.lit("yyyy-MM-dd")
            ).cast("date"),
            "category": F.lower(F.trim("category")),
            "status": F.lower(F.trim("status")),
        }
    )
    fault = F.expr("""CASE
        WHEN transaction_id IS NULL THEN 'no id'
        WHEN amount_text IS NULL THEN 'no amount'
        WHEN amount IS NULL THEN 'unreadable amount'
        WHEN transaction_date IS NULL THEN 'unreadable date'
        WHEN currency IS DISTINCT FROM 'USD' THEN 'not in USD' END""")
    latest_first = Window.partitionBy("transaction_id", fault).orderBy(
        F.desc("_ingested_at"), F.desc("_file_time"), F.desc("_source_file")
    )
    repeated = F.when(F.row_number().over(latest_first) > 1, "repeated or replaced")
    return (
        typed.withColumn("removed_because", F.coalesce(fault, repeated))
        .withColumnRenamed("_ingested_at", "ingested_at")
        .drop("_file_time")
    )
