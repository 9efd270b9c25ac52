title: Revolut Business statement
extends: revolut
recognise: [Date completed (UTC), ID, Orig currency, Payment currency, Amount, Fee]
required:
  Product: [Account]
  Completed Date: [Date completed (UTC)]
  Currency: [Payment currency]
optional:
  State: []
  Reference: []
  Fee currency: []
mapping:
  transactionid: ID
  date: Completed Date
  timestamp: =CONVERT_TZ(`Completed Date`, 'UTC', 'UTC')
  reference: Reference
  payout_id: =REGEXP_SUBSTR(CONCAT_WS(' ', `Reference`, `Description`), '\\b(po_[0-9A-Za-z]+|SHOPIFY-[0-9A-Z]{20,})')
iterations:
  - {}
  # Unlike in a personal statement, a fee is negative.
  - ledger_account: fee
    own_measures: true
    when: "`Fee` <> 0"
    mapping:
      amount: =TO_MINOR_UNITS(`Fee`, COALESCE(`Fee currency`, `Currency`))
      currency: =COALESCE(`Fee currency`, `Currency`)
      kind: ='fee'
