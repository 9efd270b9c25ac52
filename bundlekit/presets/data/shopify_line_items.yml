title: Shopify orders as JSON, by line item
datasource: Shopify
recognise: [line_items, financial_status, total_price, created_at]
optional:
  name: []
  refunds: []
  financial_status: []
  billing_address.country_code: [shipping_address.country_code]
mapping:
  timestamp: created_at
  currency: currency
  status: financial_status
  reference: name
  country: billing_address.country_code
  kind: ='payment'
  order_id: [name, id]
read: {decimal: "."}
iterations:
  - &lines
    for_each: line_items
    mapping:
      transactionid: =CONCAT(`id`, ':', item.id)
      amount: =TO_MINOR_UNITS(item.price * item.quantity, `currency`)
      quantity: item.quantity
      description: item.title
  - for_each: refunds.refund_line_items
    when: "`refunds` IS NOT NULL"
    own_measures: true
    mapping:
      transactionid: =CONCAT(`id`, ':refund:', item.id)
      amount: =-TO_MINOR_UNITS(item.subtotal, `currency`)
      quantity: =-item.quantity
      kind: ='refund'
# An edited order comes back with other quantities or fewer lines.
identity: [order_id]
write: {strategy: upsert, keys: [transactionid]}
legacy:
  iterations: [*lines]
