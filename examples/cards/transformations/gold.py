"""Gold: each payment with its customer of that moment and three fraud signals, and the alerts."""

from databricks.sdk.runtime import spark
from pyspark import pipelines as dp
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from cities import CITIES

MAX_PAYMENTS = int(spark.conf.get("max_payments"))
MAX_SPEED_KMH = int(spark.conf.get("max_speed_kmh"))
MAX_TIMES_USUAL = int(spark.conf.get("max_times_usual"))

BY_CUSTOMER = Window.partitionBy("customer_id")
EARLIER = BY_CUSTOMER.orderBy("timestamp", "transaction_id").rowsBetween(
    Window.unboundedPreceding, -1
)


def with_customer(payments: DataFrame) -> DataFrame:
    """Joining the current row instead would judge a payment by what was learnt after it."""
    versions = spark.read.table("customers_history")
    in_force = F.expr("""
        customer_id = id AND __START_AT <= timestamp
        AND (timestamp < __END_AT OR __END_AT IS NULL)""")
    known = versions.select(
        "id", "risk_category", "account_status", "address", "__START_AT", "__END_AT"
    )
    return payments.join(known, in_force, "left").drop("id", "__START_AT", "__END_AT")


def with_velocity(payments: DataFrame) -> DataFrame:
    ten_minutes = BY_CUSTOMER.orderBy(F.unix_seconds("timestamp")).rangeBetween(-599, 0)
    counted = payments.withColumn("payments_in_10_minutes", F.count("*").over(ten_minutes))
    return counted.withColumn("velocity_flag", F.col("payments_in_10_minutes") > MAX_PAYMENTS)


def kilometres(a: Column, b: Column) -> Column:
    """The haversine distance between two places."""
    north = F.sin(F.radians(b.latitude - a.latitude) / 2)
    east = F.sin(F.radians(b.longitude - a.longitude) / 2)
    narrowing = F.cos(F.radians(a.latitude)) * F.cos(F.radians(b.latitude))
    return 2 * 6371 * F.asin(F.sqrt(north**2 + narrowing * east**2))


def with_travel(payments: DataFrame) -> DataFrame:
    """Compares a payment made in person with the last such. Online ones can come from anywhere."""
    cities = spark.createDataFrame(
        CITIES, "location_country STRING, location_city STRING, latitude DOUBLE, longitude DOUBLE"
    )
    in_person = F.col("channel").isin("card", "atm") & F.col("latitude").isNotNull()
    here, before = F.col("here"), F.col("before")
    hours = (F.unix_seconds(here.timestamp) - F.unix_seconds(before.timestamp)) / 3600
    too_far = F.col("km_travelled") > MAX_SPEED_KMH * hours
    return (
        payments.join(cities, ["location_country", "location_city"], "left")
        .withColumn("here", F.when(in_person, F.struct("latitude", "longitude", "timestamp")))
        .withColumn("before", F.last(here, ignorenulls=True).over(EARLIER))
        .withColumn("km_travelled", F.round(kilometres(before, here)).cast("int"))
        .withColumn("impossible_travel_flag", F.coalesce(too_far, F.lit(False)))
        .drop("latitude", "longitude", "here", "before")
    )


def with_usual_amount(payments: DataFrame) -> DataFrame:
    """The usual amount is the mean of earlier spending, once there are five payments of it."""
    spent = F.when(F.col("transaction_type") != "refund", F.col("amount"))
    usual = F.when(F.count(spent).over(EARLIER) >= 5, F.avg(spent).over(EARLIER))
    unusual = spent > MAX_TIMES_USUAL * F.col("usual_amount")
    return payments.withColumn("usual_amount", usual.cast("decimal(12, 2)")).withColumn(
        "unusual_amount_flag", F.coalesce(unusual, F.lit(False))
    )


@dp.materialized_view(comment="Each payment, its customer at that moment, and its fraud signals")
@dp.expect("account_was_open", "account_status IS NOT NULL")
def transactions_scored() -> DataFrame:
    return (
        spark.read.table("transactions_deduped")
        .transform(with_customer)
        .transform(with_velocity)
        .transform(with_travel)
        .transform(with_usual_amount)
    )


@dp.materialized_view(comment="Payments that raised a signal, and why")
@dp.expect_or_fail("has_reason", "reason <> ''")
def fraud_alerts() -> DataFrame:
    reasons = {
        "velocity_flag": "payments_in_10_minutes || ' payments in 10 minutes'",
        "impossible_travel_flag": "km_travelled || ' km from the last payment, too soon'",
        "unusual_amount_flag": "amount || ' where ' || usual_amount || ' is usual'",
    }
    raised = [F.when(F.col(flag), F.expr(reason)) for flag, reason in reasons.items()]
    return (
        spark.read.table("transactions_scored")
        .where(" OR ".join(reasons))
        .select(
            "transaction_id",
            "customer_id",
            "timestamp",
            "amount",
            "merchant_name",
            "location_city",
            "risk_category",
            *reasons,
            F.concat_ws("; ", *raised).alias("reason"),
        )
    )
