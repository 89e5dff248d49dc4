"""Silver: customers as they are now, and as they have been."""

from databricks.sdk.runtime import spark
from pyspark import pipelines as dp
from pyspark.sql import DataFrame
from pyspark.sql import functions as F


@dp.table(comment="Customer changes that can be applied")
@dp.expect_all_or_drop(
    {
        "valid_id": "id IS NOT NULL",
        "valid_operation": "operation IN ('APPEND', 'UPDATE', 'DELETE')",
        "valid_operation_date": "operation_date IS NOT NULL",
        "no_rescued_data": "_rescued_data IS NULL",
    }
)
def customers_cdc_clean() -> DataFrame:
    return spark.readStream.table("customers_cdc_bronze")


def keep_customers(table: str, scd_type: int, comment: str) -> None:
    dp.create_streaming_table(table, comment=comment)
    dp.create_auto_cdc_flow(
        target=table,
        source="customers_cdc_clean",
        keys=["id"],
        sequence_by="operation_date",  # puts a stale change in its place, however late it comes
        apply_as_deletes=F.col("operation") == "DELETE",
        except_column_list=["operation", "operation_date", "_rescued_data"],
        stored_as_scd_type=scd_type,
    )


keep_customers("customers_current", scd_type=1, comment="Each open account as it is now")
keep_customers("customers_history", scd_type=2, comment="Every version of each customer")
