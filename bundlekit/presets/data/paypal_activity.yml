title: PayPal activity download
datasource: PayPal
recognise:
  - [Transaction ID, Transaktionscode]
  - [TimeZone, Time Zone, Zeitzone]
  - [Gross, Brutto]
  - [Fee, Gebühr, Entgelt]
required:
  Date: [Datum]
  Time: [Uhrzeit]
  TimeZone: [Time Zone, Zeitzone]
  Transaction ID: [Transaktionscode]
  Currency: [Währung]
  Gross: [Brutto]
  Fee: [Gebühr, Entgelt]
optional:
  Net: [Netto]
  Type: [Typ, Description, Beschreibung]
  Status: []
  Invoice Number: [Invoice ID, Rechnungsnummer]
  Balance Impact: [Auswirkung auf Guthaben]
filters:
  - - IFNULL(`Balance Impact`, '') <> 'Memo'
    # Without that column, type and status must tell. A pending withdrawal has already left the balance.
    - >-
      IFNULL(`Type`, '') NOT IN ('General Authorization', 'Reauthorization', 'Void of Authorization', 'Order',
      'Shopping Cart Item', 'Invoice Sent', 'Invoice Received', 'Request Sent', 'Request Received',
      'Allgemeine Autorisierung', 'Warenkorbartikel')
      AND IFNULL(`Status`, '') NOT IN ('Denied', 'Canceled', 'Cancelled', 'Failed', 'Expired', 'Abgelehnt', 'Storniert')
mapping:
  transactionid: Transaction ID
  timestamp: =CONVERT_TZ(TIMESTAMP(`Date`, `Time`), `TimeZone`, 'UTC')
  amount: =TO_MINOR_UNITS(`Gross`, `Currency`)
  currency: Currency
  status: Status
  reference: Invoice Number
  description: Type
iterations:
  - ledger_account: gross
  # Net less gross has the right sign, however the Fee column is signed.
  - ledger_account: fee
    when: COALESCE(`Net` - `Gross`, `Fee`) <> 0
    mapping:
      amount: =TO_MINOR_UNITS(COALESCE(`Net` - `Gross`, `Fee`), `Currency`)
