title: Shopify Payments payouts
datasource: Shopify Payments
recognise: [Payout Date, Status, Charges, Refunds, Fees, Total]
optional:
  Payout ID: [Bank Reference]
  Bank Reference: []
filters:
  # The amount of a failed payout comes again, in the Retried Amount of a later one.
  - LOWER(`Status`) NOT IN ('failed', 'canceled', 'cancelled', 'scheduled', 'pending')
mapping:
  # A payout gets its bank reference late, so its day identifies it.
  transactionid: =CONCAT('payout:', DATE(`Payout Date`))
  date: Payout Date
  timestamp: Payout Date
  amount: =TO_MINOR_UNITS(`Total`, `Currency`)
  currency: Currency
  status: Status
  reference: Bank Reference
  kind: ='payout'
  payout_id: Payout ID
