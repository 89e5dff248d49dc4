tests:
  - name: a row that cannot be counted is removed with its reason
    files:
      ${landing}/export.csv: |
        transaction_id,account_id,transaction_date,amount,currency,category,merchant,status,description
        T1,A1,2026-01-05,0.10,USD,  Dining ,Noodle Yard,completed,
        T1,A1,2026-01-05,0.10,USD,  Dining ,Noodle Yard,completed,
        T2,A1,2026-01-05,0.20,USD,DINING,Noodle Yard,completed,
        T3,A1,2026-01-05,,USD,dining,Noodle Yard,completed,
        T4,A1,2026-01-05,1.005,USD,dining,Noodle Yard,completed,
        T5,A1,05/01/2026,9.00,USD,dining,Noodle Yard,completed,
        T6,A1,2026-01-05,9.00,EUR,dining,Noodle Yard,completed,
    expect:
      removed_transactions:
        columns: [transaction_id, removed_because]
        rows:
          - [T1, repeated or replaced]
          - [T3, no amount]
          - [T4, unreadable amount]
          - [T5, unreadable date]
          - [T6, not in USD]
      gold_daily_transaction_summary:
        - {category: dining, transaction_count: 2, total_amount: 0.30, avg_amount: 0.15}
      reconciliation:
        expectations:
          balances: {passed: 3, failed: 0}

  - name: look-alike payments are flagged, and both count
    files:
      ${landing}/export.csv: |
        transaction_id,account_id,transaction_date,amount,currency,category,merchant,status,description
        T1,A1,2026-01-05,80.00,USD,utilities,Northern Grid,completed,
        T2,A1,2026-01-05,80.00,USD,utilities,Northern Grid,completed,
        T3,A1,2026-01-05,80.00,USD,utilities,Northern Grid,failed,
        T4,A1,2026-01-06,-30.00,USD,utilities,Northern Grid,completed,Refund
    expect:
      look_alike_payments:
        - {transaction_id: T1, group_id: T1, group_size: 2}
        - {transaction_id: T2, group_id: T1, group_size: 2}
      gold_account_balance_snapshot:
        - {account_id: A1, total_transactions: 3, total_debits: 160.00, net_total: 130.00}

  - name: a later file settles a payment, and a broken correction changes nothing
    runs:
      - files:
          ${landing}/monday.csv: |
            transaction_id,account_id,transaction_date,amount,currency,category,merchant,status,description
            T1,A1,2026-01-05,40.00,USD,transport,City Trams,pending,
            T2,A1,2026-01-05,2.50,USD,transport,City Trams,completed,
        expect:
          gold_merchant_spending: [{total_spend: 2.50}]
      - files:
          ${landing}/tuesday.csv: |
            transaction_id,account_id,transaction_date,amount,currency,category,merchant,status,description
            T1,A1,2026-01-05,38.00,USD,transport,City Trams,completed,
            T2,A1,2026-01-05,n/a,USD,transport,City Trams,completed,
        expect:
          gold_merchant_spending: [{transaction_count: 2, total_spend: 40.50}]
          reconciliation:
            contains:
              - {gold_table: gold_merchant_spending, bronze_amount: 80.50, removed_amount: 40.00}
