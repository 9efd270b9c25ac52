title: PayPal activity download
datasource: PayPal
recognise:
  - &id [Transaction ID, Transaktionscode, Numéro de transaction, Transactiereferentie, Id. de transacción,
         Codice transazione]
  - &zone [TimeZone, Time Zone, Zeitzone, Fuseau horaire, Tijdzone, Zona horaria, Fuso orario]
  - &fee [Fee, Gebühr, Entgelt, Commission, Frais, Kosten, Comisión, Tarifa, Tariffa]
  # Memo rows are known by their type in English, German and French. Other languages need the balance impact, or
  # a monthly statement, which has the bank's name and no memo rows.
  - [Gross, Brutto, Frais, Impact sur le solde, Effect op saldo, Repercusiones en el saldo, Impatto sul saldo,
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
  Balance: [Guthaben, Solde, Saldo]
  Balance Impact: [Auswirkung auf Guthaben, Effect op saldo]
  Impact sur le solde: [Repercusiones en el saldo, Impatto sul saldo]
filters:
  - - IFNULL(`Balance Impact`, '') <> 'Memo'
    - >-
      `Impact sur le solde` IN ('Crédit', 'Débit', 'Crédito', 'Cargo', 'Débito', 'Accredito', 'Addebito')
    # Without that column, type and status must tell. A pending withdrawal has already left the balance.
    - >-
      (LOWER(IFNULL(`Type`, '')) NOT REGEXP
      'auth?oris|auth?oriz|^(order|bestellung|commande)$|cart item|warenkorb|panier|^(invoice|request|facture|demande) '
      OR LOWER(`Type`) REGEXP 'hold|einbehalt|suspension|blocage|payment|zahlung|paiement|pago|pagamento|betaling')
      AND LOWER(IFNULL(`Status`, '')) NOT IN
      ('denied', 'canceled', 'cancelled', 'failed', 'expired', 'abgelehnt', 'storniert', 'refusé', 'annulé', 'expiré')
mapping:
  transactionid: Transaction ID
  timestamp: =CONVERT_TZ(TIMESTAMP(`Date`, `Time`), `TimeZone`, 'UTC')
  amount: =TO_MINOR_UNITS(`Gross`, `Currency`)
  currency: Currency
  status: Status
  reference: Invoice Number
  description: Type
  kind: >-
    =CASE WHEN LOWER(`Type`) REGEXP '\\b(hold|release|deposit)\\b|einbehalt|freigabe|gutschrift|suspension'
    THEN 'other'
    WHEN LOWER(`Type`) REGEXP '\\bfee\\b|gebühr|frais|kosten|comisión|tariffa' THEN 'fee'
    WHEN LOWER(`Type`) REGEXP 'chargeback|rückbuchung|rétrofacturation|terugvordering|contracargo' THEN 'chargeback'
    WHEN LOWER(`Type`) REGEXP 'conversi|umrechnung|omrekening' THEN 'conversion'
    WHEN LOWER(`Type`) REGEXP 'withdraw|abbuchung|auszahlung|retrait|virement standard|opname|retirada|prelievo'
    THEN 'payout'
    WHEN LOWER(`Type`) REGEXP 'refund|payment reversal|rückzahlung|rembours|terugbetaling|reembolso|rimborso'
    THEN 'refund'
    WHEN LOWER(`Type`) REGEXP 'payment|card trans|zahlung|einkauf|geld senden|paiement|betaling|pago|pagamento'
    THEN 'payment'
    ELSE 'other' END
  order_id: Invoice Number
  payout_id: >-
    =IF(LOWER(`Type`) REGEXP 'withdraw|abbuchung|auszahlung|retrait|virement standard|opname|retirada|prelievo',
    `Transaction ID`, NULL)
proof: {balance: Balance, net: Net}
iterations:
  - ledger_account: gross
  # Net less gross has the right sign, however the Fee column is signed.
  - ledger_account: fee
    own_measures: true
    when: COALESCE(`Net` - `Gross`, `Fee`) <> 0
    mapping:
      amount: =TO_MINOR_UNITS(COALESCE(`Net` - `Gross`, `Fee`), `Currency`)
      kind: ='fee'
