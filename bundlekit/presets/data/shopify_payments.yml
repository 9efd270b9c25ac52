title: Shopify Payments transactions
datasource: Shopify Payments
recognise: [Transaction Date, Type, Payout Status, Amount, Fee, Net]
required:
  Order: [Order ID]
optional:
  Payout ID: []
  Checkout: []
mapping:
  # The export has no id. These stay the same when a pending transaction is paid out.
  transactionid: =CONCAT_WS(':', `Order`, `Type`, UNIX_TIMESTAMP(`Transaction Date`))
  timestamp: Transaction Date
  amount: =TO_MINOR_UNITS(`Amount`, `Currency`)
  currency: Currency
  status: Payout Status
  reference: Checkout
  description: Type
  ledger_account: =IF(LOWER(`Type`) REGEXP '[_ ]fee', 'fee', 'gross')
  kind: >-
    =CASE WHEN LOWER(`Type`) REGEXP '[_ ]fee' THEN 'fee'
    WHEN LOWER(`Type`) REGEXP 'chargeback|dispute' THEN 'chargeback'
    WHEN LOWER(`Type`) LIKE '%refund%' THEN 'refund'
    WHEN LOWER(`Type`) IN ('charge', 'shop_cash_credit') THEN 'payment'
    WHEN LOWER(`Type`) LIKE 'payout%' THEN 'payout'
    ELSE 'other' END
  order_id: Order
  payout_id: Payout ID
proof: {net: Net}
iterations:
  - {}
  - ledger_account: fee
    own_measures: true
    when: "`Fee` <> 0"
    mapping:
      amount: =-TO_MINOR_UNITS(`Fee`, `Currency`)
      kind: ='fee'
