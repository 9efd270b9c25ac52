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
  kind: >-
    =CASE WHEN `transaction_event_code` REGEXP '^T0[05]' THEN 'payment'
    WHEN `transaction_event_code` REGEXP '^T(01|110[89])' THEN 'fee'
    WHEN `transaction_event_code` LIKE 'T02%' THEN 'conversion'
    WHEN `transaction_event_code` LIKE 'T04%' THEN 'payout'
    WHEN `transaction_event_code` IN ('T1106', 'T1107') THEN 'refund'
    WHEN `transaction_event_code` IN ('T1201', 'T1202') THEN 'chargeback'
    ELSE 'other' END
  order_id: invoice_id
  payout_id: =IF(`transaction_event_code` LIKE 'T04%', `transaction_id`, NULL)
iterations:
  - ledger_account: gross
  - ledger_account: fee
    own_measures: true
    when: "`fee_amount.value` <> 0"
    mapping:
      amount: =TO_MINOR_UNITS(`fee_amount.value`, `fee_amount.currency_code`)
      currency: fee_amount.currency_code
      kind: ='fee'
