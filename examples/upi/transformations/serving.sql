-- Databricks notebook source
-- The serving layer of both forms: the pipeline declares these views, and notebook 06 runs them.

CREATE OR REPLACE VIEW serving_fraud_alerts COMMENT 'The alerts of both layers' AS
SELECT 'batch' AS layer, sender_upi_id, window_start, window_end, txn_count, max_amount,
  velocity_flag, amount_spike_flag, new_device_flag, fraud_score
FROM batch_fraud_alerts
UNION ALL
SELECT 'speed', sender_upi_id, window_start, window_end, txn_count, max_amount,
  velocity_flag, amount_spike_flag, new_device_flag, fraud_score
FROM streaming_fraud_alerts;

-- An attack falls into several sliding windows, and both layers may have seen it. So a sender's
-- alerts are one case for as long as their windows overlap.
CREATE OR REPLACE VIEW serving_fraud_cases COMMENT 'One row for each suspected attack' AS
WITH marked AS (
  SELECT *, lag(window_end) OVER (PARTITION BY sender_upi_id ORDER BY window_start) AS previous_end
  FROM serving_fraud_alerts
),
numbered AS (
  SELECT *, count_if(previous_end IS NULL OR previous_end <= window_start)
    OVER (PARTITION BY sender_upi_id ORDER BY window_start) AS case_number
  FROM marked
)
SELECT sender_upi_id, min(window_start) AS case_start, max(window_end) AS case_end,
  min(layer) AS layer, -- 'batch', once that layer has caught up
  count(DISTINCT window_start) AS windows, max(fraud_score) AS fraud_score,
  max(txn_count) AS txn_count, max(max_amount) AS max_amount,
  concat_ws(', ',
    if(max(velocity_flag) = 1, 'velocity', NULL),
    if(max(amount_spike_flag) = 1, 'amount spike', NULL),
    if(max(new_device_flag) = 1, 'new device', NULL)) AS signals
FROM numbered
GROUP BY sender_upi_id, case_number;

CREATE OR REPLACE VIEW serving_detection_quality COMMENT 'Precision and recall on synthetic data' AS
WITH paired AS (
  SELECT c.sender_upi_id || ' ' || c.case_start AS case_key,
    a.sender_upi_id || ' ' || a.started_at AS attack_key
  FROM serving_fraud_cases c
  FULL JOIN planted_attacks a
    ON c.sender_upi_id = a.sender_upi_id
    AND c.case_start <= a.ended_at AND a.started_at < c.case_end
),
counted AS (
  SELECT count(DISTINCT case_key) AS cases,
    count(DISTINCT case_key) FILTER (WHERE attack_key IS NOT NULL) AS true_cases,
    count(DISTINCT attack_key) AS attacks,
    count(DISTINCT attack_key) FILTER (WHERE case_key IS NOT NULL) AS attacks_caught
  FROM paired
)
SELECT 'synthetic data' AS measured_on, *, round(try_divide(true_cases, cases), 3) AS precision,
  round(try_divide(attacks_caught, attacks), 3) AS recall
FROM counted;
