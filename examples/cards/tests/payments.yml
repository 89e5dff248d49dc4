# From the landing files to silver.
files:
  ${landing}/merchants:
    - {merchant_id: M1, merchant_name: Shop 1, category: fuel, risk_score: 0.2}
tests:
  - name: a payment needs its ids, and counts once however often it is sent
    files:
      ${landing}/transactions/2026-01-05.json:
        - &payment
          transaction_id: T1
          customer_id: C1
          merchant_id: M1
          amount: 5000.01
          timestamp: 2026-01-05T09:30:00Z
          location_country: US
        - *payment
        - {<<: *payment, transaction_id: null}
        - {<<: *payment, transaction_id: T2, customer_id: null}
    expect:
      transactions_bronze:
        expectations:
          valid_transaction_id: {failed: 1}
      transactions_enriched:
        rejected: [{reason: valid_customer}]
      transactions_deduped:
        - {transaction_id: T1, merchant_name: Shop 1, transaction_hour: 9, is_high_value: true}

  - name: a later delivery adds its new column, and its stale payment is counted and kept
    runs:
      - files:
          ${landing}/transactions/2026-01-05.json: [*payment]
      - files:
          ${landing}/transactions/2026-01-09.json:
            - {<<: *payment, transaction_id: T2, device_type: phone}
            - {<<: *payment, transaction_id: T3, timestamp: 2026-01-08T23:59:00Z}
        expect:
          transactions_enriched:
            expectations:
              not_late: {passed: 1, failed: 1}
          transactions_deduped:
            - {transaction_id: T1, device_type: null}
            - {transaction_id: T2, device_type: phone}
            - {transaction_id: T3, device_type: null}
