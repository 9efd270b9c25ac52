title: Shopify connector
datasource: Shopify
read: {decimal: "."}
required:
  totalPriceSet.shopMoney.amount: [currentTotalPriceSet.shopMoney.amount]
  totalTaxSet.shopMoney.amount: [currentTotalTaxSet.shopMoney.amount]
optional:
  totalRefundedSet.shopMoney.amount: []
filters:
  - "`test` = 'false'"
mapping:
  transactionid: name
  timestamp: processedAt
  amount: =TO_MINOR_UNITS(`totalPriceSet.shopMoney.amount`, `currentTotalPriceSet.shopMoney.currencyCode`)
  vatamount: =TO_MINOR_UNITS(`totalTaxSet.shopMoney.amount`, `currentTotalTaxSet.shopMoney.currencyCode`)
  currency: currentTotalPriceSet.shopMoney.currencyCode
  status: displayFinancialStatus
  reference: legacyResourceId
  kind: ='payment'
  order_id: name
iterations:
  - {}
  - own_measures: true
    when: "`totalRefundedSet.shopMoney.amount` <> 0"
    mapping:
      amount: =-TO_MINOR_UNITS(`totalRefundedSet.shopMoney.amount`, `currentTotalPriceSet.shopMoney.currencyCode`)
      # The current totals are what is left of an order after its edits and returns.
      vatamount: >-
        =TO_MINOR_UNITS(`currentTotalTaxSet.shopMoney.amount` - `totalTaxSet.shopMoney.amount`,
        `currentTotalTaxSet.shopMoney.currencyCode`)
      kind: ='refund'
legacy:
  mapping:
    amount: =TO_MINOR_UNITS(`currentTotalPriceSet.shopMoney.amount`, `currentTotalPriceSet.shopMoney.currencyCode`)
    vatamount: =TO_MINOR_UNITS(`currentTotalTaxSet.shopMoney.amount`, `currentTotalTaxSet.shopMoney.currencyCode`)
  iterations: []
