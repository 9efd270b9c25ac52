title: OFX or QFX bank or card statement
datasource: Bank statement
recognise: [FITID, TRNAMT, DTPOSTED, CURDEF]
mapping:
  transactionid: FITID
  date: DTPOSTED
  timestamp: DTPOSTED
  amount: =TO_MINOR_UNITS(`TRNAMT`, `CURDEF`)
  currency: CURDEF
  account_id: ACCTID
  ledger_account: ACCTID
  reference: CHECKNUM
  description: =NULLIF(CONCAT_WS(' ', IF(LOCATE(`NAME`, `MEMO`) > 0, NULL, `NAME`), `MEMO`), '')
  kind: >-
    =CASE WHEN `TRNTYPE` IN ('FEE', 'SRVCHG') THEN 'fee' WHEN `TRNTYPE` IN ('INT', 'DIV') THEN 'other'
    ELSE 'payment' END
  # The ids that Stripe and Shopify give their payouts.
  payout_id: =REGEXP_SUBSTR(CONCAT_WS(' ', `NAME`, `MEMO`), '\\b(po_[0-9A-Za-z]+|SHOPIFY-[0-9A-Z]{20,})')
