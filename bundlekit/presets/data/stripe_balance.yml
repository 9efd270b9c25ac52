title: Stripe balance report or balance history
datasource: Stripe
recognise:
  - [balance_transaction_id, Available On (UTC)]
  - [gross, Amount]
  - fee
required:
  balance_transaction_id: [id]
  created: []
  gross: [Amount]
  fee: []
  currency: []
optional:
  created_utc: [Created (UTC)]
  connected_account: [connected_account_id, account_id]
  connected_account_name: [account_name]
  reporting_category: [Type]
  source_id: [Source]
  description: []
mapping:
  transactionid: balance_transaction_id
  # `created` is in the zone that was chosen for the report, which the file does not name.
  timestamp: ["=CONVERT_TZ(`created_utc`, 'UTC', 'UTC')", created]
  amount: =TO_MINOR_UNITS(`gross`, UPPER(`currency`))
  currency: =UPPER(`currency`)
  account_id: connected_account
  account_name: connected_account_name
  reference: source_id
  description: =COALESCE(`description`, `reporting_category`)
  ledger_account: ["=IF(`reporting_category` IN ('fee', 'stripe_fee'), 'fee', 'gross')", "='gross'"]
iterations:
  - {}
  - ledger_account: fee
    when: "`fee` <> 0"
    mapping:
      amount: =-TO_MINOR_UNITS(`fee`, UPPER(`currency`))
