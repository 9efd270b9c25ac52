title: PayPal activity download of a personal account
extends: paypal_activity
recognise: [[TimeZone, Time Zone], Type, Status, Currency, Amount, Receipt ID]
required:
  Gross: [Amount]
optional:
  Fee: [Fees]
  Net: [Total]
  Transaction ID: []
mapping:
  transactionid: [Transaction ID, =NULL]
