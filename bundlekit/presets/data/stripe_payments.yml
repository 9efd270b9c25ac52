title: Stripe payments export
datasource: Stripe
recognise: [id, Amount Refunded, [Created date (UTC), Created (UTC), Created], Status,
            [Captured, Converted Amount, Fee]]
required:
  Created date (UTC): [Created (UTC), Created]
  # Fees are in the currency of the Stripe balance, so all amounts are.
  Converted Amount: [Amount]
  Converted Amount Refunded: [Amount Refunded]
  Converted Currency: [Currency]
optional:
  Captured: []
  Fee: []
  Description: []
  Refunded date (UTC): []
  Disputed Amount: []
  Dispute Status: []
  Dispute Date (UTC): []
  PaymentIntent ID: []
  Transfer: []
  order_id (metadata): [orderId (metadata), order_number (metadata)]
filters:
  - LOWER(`Status`) NOT REGEXP '^(failed|pending|processing|cancell?ed|uncaptured|incomplete|blocked|requires)'
  - LOWER(IFNULL(`Captured`, 'true')) <> 'false'
mapping:
  transactionid: id
  timestamp: =CONVERT_TZ(`Created date (UTC)`, 'UTC', 'UTC')
  amount: =TO_MINOR_UNITS(`Converted Amount`, `Converted Currency`)
  currency: =UPPER(`Converted Currency`)
  status: Status
  reference: PaymentIntent ID
  description: Description
  kind: ='payment'
  order_id: order_id (metadata)
  payout_id: =REGEXP_SUBSTR(`Transfer`, '^po_.+')
iterations:
  - ledger_account: gross
  - ledger_account: fee
    own_measures: true
    when: "`Fee` <> 0"
    mapping:
      amount: =-TO_MINOR_UNITS(`Fee`, `Converted Currency`)
      kind: ='fee'
  # The export doesn't say which payout a refund or dispute was taken from.
  - ledger_account: gross
    own_measures: true
    when: "`Converted Amount Refunded` <> 0"
    mapping:
      timestamp: =CONVERT_TZ(COALESCE(`Refunded date (UTC)`, `Created date (UTC)`), 'UTC', 'UTC')
      amount: =-TO_MINOR_UNITS(`Converted Amount Refunded`, `Converted Currency`)
      kind: ='refund'
      payout_id: =NULL
  # Stripe withdraws the amount when a dispute opens, and gives it back when it is won.
  - ledger_account: gross
    own_measures: true
    when: "`Dispute Status` IN ('lost', 'needs_response', 'under_review')"
    mapping:
      timestamp: =CONVERT_TZ(COALESCE(`Dispute Date (UTC)`, `Created date (UTC)`), 'UTC', 'UTC')
      amount: >-
        =-ROUND(TO_MINOR_UNITS(`Converted Amount`, `Converted Currency`)
        * COALESCE(`Disputed Amount`, `Amount`) / `Amount`)
      kind: ='chargeback'
      payout_id: =NULL
# A row is a payment's state on the day of the export, with the sum of its refunds so far.
write: {strategy: upsert, keys: [transactionid, kind]}
