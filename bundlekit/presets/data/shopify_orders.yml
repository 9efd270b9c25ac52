title: Shopify orders export
datasource: Shopify
recognise: [Name, Financial Status, Lineitem quantity, Total]
optional:
  Financial Status: []
  Taxes: []
  Id: []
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
  reference: Id
  country: Billing Country
# An edited order comes back with another total, and is still one order.
write: {strategy: upsert, keys: [transactionid, timestamp]}
