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
  net: []
  automatic_payout_id: [Transfer]
  payment_metadata[order_id]: ["payment_metadata[orderId]", "payment_metadata[order_number]", order_id (metadata),
                               orderId (metadata), order_number (metadata), order_id]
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
  ledger_account:
    - >-
      =IF(`reporting_category` IN ('fee', 'stripe_fee', 'stripe_fx_fee', 'tax_fee', 'tax', 'network_cost'),
      'fee', 'gross')
    - ='gross'
  kind: >-
    =CASE WHEN `reporting_category` IN ('charge', 'payment') THEN 'payment'
    WHEN `reporting_category` REGEXP
    '^(refund|payment_.*refund|charge_failure|partial_capture_reversal|payment_reversal)' THEN 'refund'
    WHEN `reporting_category` IN ('fee', 'stripe_fee', 'stripe_fx_fee', 'tax_fee', 'tax', 'network_cost') THEN 'fee'
    WHEN `reporting_category` LIKE 'dispute%' THEN 'chargeback'
    WHEN `reporting_category` = 'adjustment' AND (`source_id` REGEXP '^d[pu]_' OR `description` LIKE 'Chargeback%')
    THEN 'chargeback'
    WHEN `reporting_category` REGEXP '^payout(_reversal|_cancel|_failure)?$' THEN 'payout'
    WHEN `reporting_category` = 'currency_conversion' THEN 'conversion'
    WHEN `reporting_category` IS NOT NULL THEN 'other' END
  order_id: payment_metadata[order_id]
  payout_id: =COALESCE(REGEXP_SUBSTR(`source_id`, '^po_.+'), REGEXP_SUBSTR(`automatic_payout_id`, '^po_.+'))
proof: {net: net}
iterations:
  - {}
  - ledger_account: fee
    own_measures: true
    when: "`fee` <> 0"
    mapping:
      amount: =-TO_MINOR_UNITS(`fee`, UPPER(`currency`))
      kind: ='fee'
