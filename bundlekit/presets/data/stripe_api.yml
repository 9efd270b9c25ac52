title: Stripe connector
datasource: Stripe
read: {decimal: "."}
mapping:
  transactionid: id
  timestamp: created_utc
  # Stripe's amounts are in minor units, but it counts three currencies otherwise than ISO 4217 does.
  amount: >-
    =CAST(`amount` * CASE WHEN `currency` IN ('isk', 'ugx') THEN 0.01 WHEN `currency` = 'mga' THEN 100 ELSE 1 END
    AS SIGNED)
  currency: =UPPER(`currency`)
  reference: source
  description: =COALESCE(`description`, `reporting_category`)
  ledger_account: =IF(`reporting_category` = 'fee', 'fee', 'gross')
iterations:
  - {}
  - ledger_account: fee
    when: "`fee` <> 0"
    mapping:
      amount: >-
        =CAST(-`fee` * CASE WHEN `currency` IN ('isk', 'ugx') THEN 0.01 WHEN `currency` = 'mga' THEN 100 ELSE 1 END
        AS SIGNED)
