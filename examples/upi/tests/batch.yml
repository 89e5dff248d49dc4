# The notebooks call the same functions of layers.py, so these tests cover their logic too.
tests:
  - name: silver has each valid payment once, and gold adds up only those that succeeded
    files:
      ${volumes}/raw_data/transactions/day.csv: |
        transaction_id,txn_timestamp,sender_upi_id,receiver_upi_id,amount,txn_type,bank_name,device_id,status,city
        a,2026-01-05 10:00:00,asha@upi,shop@upi,49000.00,P2M,SBI,d1,success, pune
        a,2026-01-05 10:00:00,asha@upi,shop@upi,49000.00,P2M,SBI,d1,success, pune
        b,2026-01-05 10:20:00,asha@upi,shop@upi,49000.01,P2M,SBI,d1,FAILED,Pune
        c,2026-01-05 10:40:00,asha@upi,shop@upi,-5.00,P2M,SBI,d1,SUCCESS,Pune
    expect:
      silver_transactions:
        rows:
          - {transaction_id: a, status: SUCCESS, is_fraud_candidate: false}
          - {transaction_id: b, status: FAILED, is_fraud_candidate: true}
        expectations:
          positive_amount: {passed: 2, failed: 1}
      gold_merchant_daily:
        - {txn_date: 2026-01-05, txn_count: 2, total_amount: 49000.00, fraud_rate: 0.5}
      gold_city_hourly:
        - {city: Pune, txn_hour: 10, txn_count: 2, success_rate: 0.5}

  - name: a change closes a version and opens the next, even if it comes late
    runs:
      - tables:
          silver_transactions:
            - &payment
              transaction_id: a
              txn_timestamp: 2026-01-01 00:00:00
              sender_upi_id: asha@upi
              bank_name: SBI
              device_id: d1
            - {<<: *payment, transaction_id: b, txn_timestamp: 2026-01-09 00:00:00}
        expect:
          silver_dim_sender:
            - {device_id: d1, effective_end: null, is_current: true}
      - tables:
          silver_transactions:
            - {<<: *payment, transaction_id: c, txn_timestamp: 2026-01-05 00:00:00, device_id: d2}
        expect:
          silver_dim_sender:
            columns: [device_id, effective_start, effective_end, is_current]
            rows:
              - [d1, 2026-01-01 00:00:00, 2026-01-05 00:00:00, false]
              - [d2, 2026-01-05 00:00:00, 2026-01-09 00:00:00, false]
              - [d1, 2026-01-09 00:00:00, null, true]
