title: Business Central connector
datasource: Business Central
read: {decimal: "."}
mapping:
  transactionid: entryNumber
  date: postingDate
  timestamp: postingDate
  amount: =TO_MINOR_UNITS(`debitAmount` - `creditAmount`, `currencyCode`)
  currency: currencyCode
  ledger_account: accountNumber
  account_name: companyName
  reference: documentNumber
  description: description
