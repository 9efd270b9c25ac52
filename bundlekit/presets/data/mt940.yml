title: MT940 bank statement
datasource: Bank statement
recognise: [Debit/credit mark, Customer reference, Bank reference, Supplementary details]
mapping:
  # The customer's reference is no id: a standing order has the same one each time.
  transactionid: =NULLIF(`Bank reference`, 'NONREF')
  date: Booking date
  timestamp: Booking date
  amount: =TO_MINOR_UNITS(`Amount`, `Currency`)
  currency: Currency
  account_id: Account
  ledger_account: Account
  reference: =COALESCE(NULLIF(`End-to-end reference`, 'NOTPROVIDED'), NULLIF(`Customer reference`, 'NONREF'))
  description: =NULLIF(CONCAT_WS(' ', `Counterparty`, COALESCE(`Details`, `Supplementary details`)), '')
  kind: >-
    =CASE WHEN `Transaction type` IN ('NCHG', 'FCHG', 'NCOM', 'FCOM') THEN 'fee'
    WHEN `Debit/credit mark` IN ('RC', 'RD') OR `Transaction type` IN ('NRTI', 'FRTI') THEN 'refund'
    WHEN `Transaction type` IN ('NFEX', 'FFEX') THEN 'conversion'
    WHEN `Transaction type` IN ('NINT', 'FINT') THEN 'other'
    ELSE 'payment' END
  # The ids that Stripe and Shopify give their payouts.
  payout_id: >-
    =REGEXP_SUBSTR(CONCAT_WS(' ', `Details`, `End-to-end reference`), '\\b(po_[0-9A-Za-z]+|SHOPIFY-[0-9A-Z]{20,})')
# Some banks count their references from 1 in each statement. A booked entry never moves to another day.
identity: [date]
