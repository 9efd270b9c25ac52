title: Wise balance statement
datasource: Wise
recognise: [TransferWise ID, Amount, Currency]
optional:
  Payment Reference: []
  Running Balance: []
read: {date_format: DD-MM-YYYY}
# An amount includes its Total fees, unless the statement was made to show fees as rows of their own.
mapping:
  transactionid: TransferWise ID
  date: Date
  timestamp: Date
  amount: =TO_MINOR_UNITS(`Amount`, `Currency`)
  currency: Currency
  reference: Payment Reference
  description: Description
  ledger_account: =IF(`TransferWise ID` LIKE 'FEE-%' OR `Description` LIKE '%Wise Charges for%', 'fee', 'gross')
  kind: >-
    =CASE WHEN `TransferWise ID` LIKE 'FEE-%' OR `Description` LIKE '%Wise Charges for%' THEN 'fee'
    WHEN `TransferWise ID` REGEXP '^BALANCE-' THEN 'conversion'
    WHEN `TransferWise ID` REGEXP '^CARD-' AND `Amount` > 0 THEN 'refund'
    WHEN `TransferWise ID` REGEXP '^(CARD|TRANSFER|DIRECT_DEBIT)' THEN 'payment'
    ELSE 'other' END
  payout_id: >-
    =REGEXP_SUBSTR(CONCAT_WS(' ', `Payment Reference`, `Description`), '\\b(po_[0-9A-Za-z]+|SHOPIFY-[0-9A-Z]{20,})')
# A fee or a further refund has the id of its payment.
identity: [date, description]
proof: {balance: Running Balance}
