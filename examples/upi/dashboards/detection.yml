title: UPI detection quality
description: Measured on synthetic data with planted attacks. It says nothing about real fraud.
schema: lambda_upi
panels:
  - title: Precision
    description: Cases that are planted attacks
    kind: number
    suffix: "%"
    sql: SELECT round(100 * precision, 1) FROM serving_detection_quality
  - title: Recall
    description: Planted attacks that became cases
    kind: number
    suffix: "%"
    sql: SELECT round(100 * recall, 1) FROM serving_detection_quality
  - title: False alarms
    kind: number
    sql: SELECT cases - true_cases FROM serving_detection_quality
  - title: Attacks missed
    kind: number
    sql: SELECT attacks - attacks_caught FROM serving_detection_quality
  - title: Planted attacks by kind
    kind: bar
    sql: SELECT kind, count(*) AS attacks FROM planted_attacks GROUP BY kind ORDER BY kind
  - title: Cases and attacks by score
    kind: bar
    x: score
    y: total
    series: counted
    sql: |
      SELECT fraud_score AS score, 'cases' AS counted, count(*) AS total
      FROM serving_fraud_cases GROUP BY ALL
      UNION ALL
      SELECT planted_score, 'planted attacks', count(*) FROM planted_attacks GROUP BY ALL
      ORDER BY score, counted
