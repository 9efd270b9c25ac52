title: Shopify orders as JSON, by line item
datasource: Shopify
recognise: [line_items, financial_status, total_price, created_at]
optional:
  name: []
  financial_status: []
  billing_address.country_code: [shipping_address.country_code]
mapping:
  timestamp: created_at
  currency: currency
  status: financial_status
  reference: name
  country: billing_address.country_code
read: {decimal: "."}
iterations:
  - for_each: line_items
    mapping:
      transactionid: =CONCAT(`id`, ':', item.id)
      amount: =TO_MINOR_UNITS(item.price * item.quantity, `currency`)
      quantity: item.quantity
      description: item.title
# An edited order comes back with other quantities, and still has the same lines.
write: {strategy: upsert, keys: [transactionid]}
