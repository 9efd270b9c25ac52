title: Adyen settlement details report
datasource: Adyen
recognise: [Psp Reference, Net Debit (NC), Net Credit (NC)]
optional:
  Merchant Account: []
  Merchant Reference: []
  Modification Reference: []
  Batch Number: []
  Commission (NC): []
  Markup (NC): []
  Scheme Fees (NC): []
  Interchange (NC): []
# All amounts are in the net currency, so that a row's transactions add up to its net. For a payment in another
# currency, the gross is the net plus the fees.
mapping:
  # Fee, payout and balance transfer rows have no PSP reference.
  transactionid: >-
    =COALESCE(`Psp Reference`, NVL2(`Batch Number`, CONCAT_WS(':', `Merchant Account`, `Batch Number`, `Type`), NULL))
  timestamp: =CONVERT_TZ(`Creation Date`, `TimeZone`, 'UTC')
  amount: >-
    =TO_MINOR_UNITS(IF(`Gross Currency` = `Net Currency`,
    IFNULL(`Gross Credit (GC)`, 0) - IFNULL(`Gross Debit (GC)`, 0),
    IFNULL(`Net Credit (NC)`, 0) - IFNULL(`Net Debit (NC)`, 0)
    + IFNULL(`Commission (NC)`, 0) + IFNULL(`Markup (NC)`, 0)
    + IFNULL(`Scheme Fees (NC)`, 0) + IFNULL(`Interchange (NC)`, 0)), `Net Currency`)
  currency: Net Currency
  account_id: Merchant Account
  status: Type
  reference: Merchant Reference
  description: Modification Reference
  ledger_account: =IF(`Type` IN ('Fee', 'InvoiceDeduction', 'PaymentCost', 'MiscCosts'), 'fee', 'gross')
  kind: >-
    =CASE WHEN `Type` IN ('Fee', 'InvoiceDeduction', 'PaymentCost', 'MiscCosts') THEN 'fee'
    WHEN `Type` LIKE '%Chargeback%' THEN 'chargeback'
    WHEN `Type` LIKE 'Refund%' THEN 'refund'
    WHEN `Type` LIKE 'Settled%' THEN 'payment'
    WHEN `Type` LIKE 'MerchantPayout%' THEN 'payout'
    ELSE 'other' END
  order_id: Merchant Reference
  payout_id: Batch Number
# A payment shares its PSP reference with its refunds, chargebacks and instalments. Each is settled in one batch.
identity: [status, description, payout_id]
iterations:
  - {}
  - ledger_account: fee
    own_measures: true
    when: &fee >-
      =TO_MINOR_UNITS(IF(`Gross Currency` = `Net Currency`,
      IFNULL(`Net Credit (NC)`, 0) - IFNULL(`Net Debit (NC)`, 0)
      - IFNULL(`Gross Credit (GC)`, 0) + IFNULL(`Gross Debit (GC)`, 0),
      - IFNULL(`Commission (NC)`, 0) - IFNULL(`Markup (NC)`, 0)
      - IFNULL(`Scheme Fees (NC)`, 0) - IFNULL(`Interchange (NC)`, 0)), `Net Currency`)
    mapping:
      amount: *fee
      kind: ='fee'
