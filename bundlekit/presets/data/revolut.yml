title: Revolut personal account statement
datasource: Revolut
recognise:
  - &product [Product, Produkt, Produit, Prodotto]
  - [Started Date, Datum des Beginns, Date de début, Data di inizio]
  - &completed [Completed Date, Datum des Abschlusses, Date de fin, Data di completamento]
  - &amount [Amount, Betrag, Montant, Importo]
  - &fee [Fee, Gebühr, Frais, Costo]
required:
  Type: [Art, Tipo]
  Product: *product
  Completed Date: *completed
  Description: [Beschreibung, Descrizione]
  Amount: *amount
  Fee: *fee
  Currency: [Währung, Devise, Valuta]
  State: [Status, État]
optional:
  Balance: [Kontostand, Solde, Saldo]
filters:
  # In any language, a row that is pending or was reverted has no date of completion.
  - "`Completed Date` IS NOT NULL AND UPPER(IFNULL(`State`, '')) NOT IN ('PENDING', 'REVERTED', 'DECLINED', 'FAILED')"
mapping:
  transactionid: =NULL
  timestamp: Completed Date
  amount: =TO_MINOR_UNITS(`Amount`, `Currency`)
  currency: Currency
  # The current account and each kind of savings have a balance of their own.
  account_id: Product
  status: State
  description: Description
  ledger_account: =IF(LOWER(`Type`) IN ('fee', 'charge', 'gebühr', 'frais', 'commissione'), 'fee', 'gross')
  kind: >-
    =CASE WHEN LOWER(`Type`) IN ('fee', 'charge', 'gebühr', 'frais', 'commissione') THEN 'fee'
    WHEN LOWER(`Type`) LIKE '%chargeback%' THEN 'chargeback'
    WHEN LOWER(`Type`) REGEXP 'refund|erstattung|rembours|rimborso' THEN 'refund'
    WHEN LOWER(`Type`) REGEXP 'change|tausch|cambi' THEN 'conversion'
    WHEN LOWER(`Type`) REGEXP 'interest|cashback|reward|zins|intérêt' THEN 'other'
    ELSE 'payment' END
  payout_id: =REGEXP_SUBSTR(`Description`, '\\b(po_[0-9A-Za-z]+|SHOPIFY-[0-9A-Z]{20,})')
proof: {balance: Balance}
iterations:
  - {}
  # The fee comes on top of the amount.
  - ledger_account: fee
    own_measures: true
    when: "`Fee` <> 0"
    mapping:
      amount: =-TO_MINOR_UNITS(`Fee`, `Currency`)
      kind: ='fee'
