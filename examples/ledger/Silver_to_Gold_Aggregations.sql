-- Databricks notebook source
-- MAGIC %md
-- MAGIC # Gold
-- MAGIC Three summaries of the completed transactions, and the payments that may be doubles.

-- COMMAND ----------

CREATE SCHEMA IF NOT EXISTS main.gold;
USE main.gold;

CREATE OR REPLACE TEMPORARY VIEW completed AS
SELECT * FROM main.silver.silver_transactions WHERE status = 'completed';

-- COMMAND ----------

CREATE OR REPLACE TABLE gold_daily_transaction_summary AS
SELECT transaction_date, category, count(*) AS transaction_count, sum(amount) AS total_amount,
  round(avg(amount), 2) AS avg_amount
FROM completed GROUP BY ALL;

CREATE OR REPLACE TABLE gold_account_balance_snapshot AS
SELECT account_id, count(*) AS total_transactions, sum(greatest(amount, 0)) AS total_debits,
  sum(amount) AS net_total, min(transaction_date) AS first_transaction,
  max(transaction_date) AS last_transaction
FROM completed GROUP BY ALL;

CREATE OR REPLACE TABLE gold_merchant_spending AS
SELECT merchant, category, count(*) AS transaction_count, sum(amount) AS total_spend,
  round(avg(amount), 2) AS avg_transaction
FROM completed GROUP BY ALL;

-- COMMAND ----------

-- MAGIC %md
-- MAGIC A payment made twice has two ids, so deduplication keeps both. Two equal tram fares in a
-- MAGIC day are real, though: such payments stay in the totals, and are listed for a person to judge.

-- COMMAND ----------

CREATE OR REPLACE TABLE look_alike_payments AS
SELECT transaction_id, account_id, transaction_date, merchant, amount,
  min(transaction_id) OVER alike AS group_id, count(*) OVER alike AS group_size
FROM main.silver.silver_transactions
WHERE status IS DISTINCT FROM 'failed'
WINDOW alike AS (PARTITION BY account_id, transaction_date, merchant, amount)
QUALIFY group_size > 1;
