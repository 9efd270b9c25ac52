title: Shopify connector
datasource: Shopify
read: {decimal: "."}
filters:
  - "`test` = 'false'"
# The current totals are what is left of an order after its edits and returns.
mapping:
  transactionid: name
  timestamp: processedAt
  amount: =TO_MINOR_UNITS(`currentTotalPriceSet.shopMoney.amount`, `currentTotalPriceSet.shopMoney.currencyCode`)
  vatamount: =TO_MINOR_UNITS(`currentTotalTaxSet.shopMoney.amount`, `currentTotalTaxSet.shopMoney.currencyCode`)
  currency: currentTotalPriceSet.shopMoney.currencyCode
  status: displayFinancialStatus
  reference: legacyResourceId
