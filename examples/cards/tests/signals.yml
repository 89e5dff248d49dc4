# The gold layer alone: the rows below stand in for silver.
tables:
  customers_history:
    columns: [id, risk_category, account_status, address, __START_AT, __END_AT]
    rows:
      - [C1, low, active, 1 Mill Lane, 2026-01-01 00:00:00, 2026-01-05 10:00:00]
      - [C1, high, active, 1 Mill Lane, 2026-01-05 10:00:00, null]
tests:
  - name: a payment sees its customer as they were at that moment
    tables:
      transactions_deduped:
        schema: &money "amount DECIMAL(12, 2)"
        rows:
          - &payment
            transaction_id: T1
            customer_id: C1
            timestamp: 2026-01-05 09:59:59
            amount: 20.00
            transaction_type: purchase
            channel: card
            merchant_name: Shop 1
            location_country: UK
            location_city: London
          - {<<: *payment, transaction_id: T2, timestamp: 2026-01-05 10:00:00}
          - {<<: *payment, transaction_id: T3, customer_id: C9}
    expect:
      transactions_scored:
        - {transaction_id: T1, risk_category: low}
        - {transaction_id: T2, risk_category: high}
        - {transaction_id: T3, risk_category: null}
      fraud_alerts: []

  - name: travel is judged between payments made in person
    tables:
      transactions_deduped:
        schema: *money
        rows:
          - {<<: *payment, transaction_id: T1, timestamp: 2026-01-05 09:00:00}
          - &abroad
            <<: *payment
            transaction_id: T2
            timestamp: 2026-01-05 09:30:00
            channel: online
            location_country: JP
            location_city: Tokyo
          - {<<: *abroad, transaction_id: T3, timestamp: 2026-01-05 11:00:00, channel: atm}
          - {<<: *payment, transaction_id: T4, timestamp: 2026-01-06 11:00:00}
    expect:
      fraud_alerts:
        - {transaction_id: T3, reason: "9559 km from the last payment, too soon"}

  - name: an alert gives every reason, and a large refund gives none
    tables:
      transactions_deduped:
        schema: *money
        rows:
          - {<<: *payment, transaction_id: T1, timestamp: 2026-01-05 09:00:00}
          - {<<: *payment, transaction_id: T2, timestamp: 2026-01-05 09:07:00}
          - {<<: *payment, transaction_id: T3, timestamp: 2026-01-05 09:08:00}
          - {<<: *payment, transaction_id: T4, timestamp: 2026-01-05 09:09:00}
          - {<<: *payment, transaction_id: T5, timestamp: 2026-01-05 09:10:00}
          - {<<: *payment, transaction_id: T6, timestamp: 2026-01-05 09:11:00, amount: 200.01}
          - {<<: *payment, transaction_id: T7, amount: 9000.00, transaction_type: refund}
    expect:
      fraud_alerts:
        - {transaction_id: T6, reason: 5 payments in 10 minutes; 200.01 where 20.00 is usual}
