title: PayPal connector
datasource: PayPal
read: {decimal: "."}
mapping:
  transactionid: transaction_id
  # The connector's days go by this time, as PayPal's search does.
  timestamp: transaction_updated_date
  amount: =TO_MINOR_UNITS(`transaction_amount.value`, `transaction_amount.currency_code`)
  currency: transaction_amount.currency_code
  status: transaction_status
  reference: invoice_id
  description: =COALESCE(`transaction_subject`, `transaction_event_code`)
iterations:
  - ledger_account: gross
  - ledger_account: fee
    when: "`fee_amount.value` <> 0"
    mapping:
      amount: =TO_MINOR_UNITS(`fee_amount.value`, `fee_amount.currency_code`)
      currency: fee_amount.currency_code
