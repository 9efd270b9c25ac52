title: NetSuite connector
datasource: NetSuite
read: {decimal: "."}
optional:
  acctnumber: []
  subsidiary: []
  tranid: []
  memo: []
mapping:
  transactionid: =CONCAT(`transaction_id`, '-', `line`)
  date: trandate
  timestamp: trandate
  amount: =TO_MINOR_UNITS(`amount`, `currency`)
  currency: currency
  ledger_account: =COALESCE(`acctnumber`, `account`)
  account_name: subsidiary
  reference: tranid
  description: memo
