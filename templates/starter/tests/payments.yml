# `lochan test` runs these in a scratch lakehouse, on just the rows that they give.
tables:
  merchants:
    - {merchant_id: M1, name: Harbour Coffee, category: dining}

tests:
  - name: a payment that is not positive is dropped
    files:
      ${landing}/payments:
        - {payment_id: P1, merchant_id: M1, amount: 3.40, paid_at: 2025-03-01T08:05:00Z}
        - {payment_id: P2, merchant_id: M1, amount: -5.00, paid_at: 2025-03-01T09:00:00Z}
    expect:
      payments:
        rows:
          - {payment_id: P1, merchant: Harbour Coffee, amount: 3.40}
        expectations:
          positive_amount: {passed: 1, failed: 1}

  - name: a later file adds to its day's total
    runs:
      - files:
          ${landing}/payments:
            - {payment_id: P1, merchant_id: M1, amount: 3.40, paid_at: 2025-03-01T08:05:00Z}
      - files:
          ${landing}/payments:
            - {payment_id: P2, merchant_id: M1, amount: 2.10, paid_at: 2025-03-01T15:00:00Z}
        expect:
          daily_totals:
            - {day: 2025-03-01, category: dining, payments: 2, total: 5.50}
