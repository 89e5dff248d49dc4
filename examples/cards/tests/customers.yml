tests:
  - name: a stale change takes its place in the history, and does not reopen a closed account
    runs:
      - files:
          ${landing}/customers:
            - {id: C1, risk_category: low, operation: APPEND, operation_date: 2026-01-01T00:00:00Z}
            - {id: C2, risk_category: low, operation: APPEND, operation_date: 2026-01-01T00:00:00Z}
            - {id: C1, operation: DELETE, operation_date: 2026-01-09T00:00:00Z}
      - files:
          ${landing}/customers:
            - {id: C1, risk_category: high, operation: UPDATE, operation_date: 2026-01-04T00:00:00Z}
            - {id: C2, risk_category: high, operation: RENAME, operation_date: 2026-01-04T00:00:00Z}
        expect:
          customers_cdc_clean:
            rejected: [{reason: valid_operation}]
          customers_current:
            - {id: C2, risk_category: low}
          customers_history:
            columns: [id, risk_category, __START_AT, __END_AT]
            rows:
              - [C1, low, 2026-01-01 00:00:00, 2026-01-04 00:00:00]
              - [C1, high, 2026-01-04 00:00:00, 2026-01-09 00:00:00]
              - [C2, low, 2026-01-01 00:00:00, null]
