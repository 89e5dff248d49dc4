files:
  ${volumes}/raw_data/transactions/day.csv: |
    transaction_id,txn_timestamp,sender_upi_id,receiver_upi_id,amount,txn_type,bank_name,device_id,status,city
    x,2026-01-04 10:00:10,ravi@upi,shop@upi,10.00,P2M,SBI,d1,SUCCESS,Pune
    y,2026-01-04 10:00:50,ravi@upi,shop@upi,60000.00,P2M,SBI,d2,SUCCESS,Pune
tests:
  - name: an attack that spans a restart is one case, beside the batch layer's
    runs:
      - files:
          ${volumes}/streaming_input:
            - &payment
              transaction_id: a
              txn_timestamp: 2026-01-05 10:00:10
              sender_upi_id: asha@upi
              amount: 10.00
              device_id: d1
            - {<<: *payment, transaction_id: b, txn_timestamp: 2026-01-05 10:00:40, device_id: d2}
      - files:
          ${volumes}/streaming_input:
            - {<<: *payment, transaction_id: c, txn_timestamp: 2026-01-05 10:01:10}
            - {<<: *payment, transaction_id: d, txn_timestamp: 2026-01-05 10:01:40, amount: 49000.01}
            # Later traffic moves the watermark past those windows.
            - &later {<<: *payment, transaction_id: z, txn_timestamp: 2026-01-05 11:00:00}
        expect:
          streaming_fraud_alerts:
            count: 4
          serving_fraud_cases:
            columns: [sender_upi_id, layer, fraud_score, signals]
            rows:
              - [ravi@upi, batch, 2, "amount spike, new device"]
              - [asha@upi, speed, 3, "velocity, amount spike, new device"]

  - name: one signal is no alert, and a repeated message is no velocity
    files:
      ${volumes}/streaming_input:
        - &large {<<: *payment, amount: 90000.00}
        - *large
        - *large
        - *large
        - *later
    expect:
      batch_fraud_alerts:
        count: 5
      streaming_fraud_alerts: []

  - name: an amount at the threshold is no spike
    configuration: {amount_threshold: "60000"}
    expect:
      batch_fraud_alerts: []
