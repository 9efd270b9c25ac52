title: PayPal activity download
datasource: PayPal
recognise:
  - &id [Transaction ID, Transaktionscode, Numéro de transaction, Transactiereferentie, Id. de transacción,
         Codice transazione]
  - &zone [TimeZone, Time Zone, Zeitzone, Fuseau horaire, Tijdzone, Zona horaria, Fuso orario]
  - &fee [Fee, Gebühr, Entgelt, Commission, Kosten, Comisión, Tarifa, Tariffa]
  # In other languages the types of memo rows aren't known. There it takes the balance impact, or a statement's layout.
  - [Gross, Brutto, Impact sur le solde, Effect op saldo, Repercusiones en el saldo, Impatto sul saldo,
     Nom de la banque, Naam bank, Nombre del banco, Nome banca]
required:
  Date: [Datum, Fecha, Data]
  Time: [Uhrzeit, Heure, Tijd, Hora, Ora]
  TimeZone: *zone
  Transaction ID: *id
  Currency: [Währung, Devise, Valuta, Divisa]
  Gross: [Brutto, Avant commission, Brut, Bruto, Lordo]
  Fee: *fee
optional:
  Net: [Netto, Neto]
  Type: [Typ, Tipo, Description, Beschreibung, Omschrijving, Descripción, Descrizione]
  Status: [État, Estado, Stato]
  Invoice Number: [Invoice ID, Rechnungsnummer, Numéro de facture, Identifiant de facture, Factuurnummer,
                   Factuurreferentie]
  Balance Impact: [Auswirkung auf Guthaben, Effect op saldo]
  Impact sur le solde: [Repercusiones en el saldo, Impatto sul saldo]
filters:
  - - IFNULL(`Balance Impact`, '') <> 'Memo'
    - >-
      `Impact sur le solde` IN ('Crédit', 'Débit', 'Crédito', 'Cargo', 'Débito', 'Accredito', 'Addebito')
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
