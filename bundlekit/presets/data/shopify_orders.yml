title: Shopify orders export
datasource: Shopify
recognise: [Name, Financial Status, Lineitem quantity, Total]
optional:
  Financial Status: []
  Taxes: []
  Id: []
  Refunded Amount: []
  Billing Country: [Shipping Country]
filters:
  # An order's further line items repeat its name and leave its total empty.
  - "`Total` IS NOT NULL"
mapping:
  transactionid: Name
  timestamp: Created at
  amount: =TO_MINOR_UNITS(`Total`, `Currency`)
  vatamount: =TO_MINOR_UNITS(`Taxes`, `Currency`)
  currency: Currency
  status: Financial Status
  # An id that a spreadsheet has rounded tells no orders apart.
  reference: =IF(`Id` LIKE '%E+%', NULL, `Id`)
  country: Billing Country
  kind: ='payment'
  order_id: Name
iterations:
  - {}
  # The export has the sum of an order's refunds so far, and not their dates.
  - own_measures: true
    when: "`Refunded Amount` <> 0"
    mapping:
      amount: =-ABS(TO_MINOR_UNITS(`Refunded Amount`, `Currency`))
      kind: ='refund'
# An edited order comes back with another total or time, and is still one order.
identity: [order_id, reference]
write: {strategy: upsert, keys: [transactionid, timestamp, currency, kind]}
legacy:
  mapping: {reference: Id}
  iterations: []
