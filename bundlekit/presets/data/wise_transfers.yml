title: Wise transaction history
datasource: Wise
recognise:
  - &direction [Direction, Richtung]
  - &source [Source amount (after fees), Ausgangsbetrag (nach Gebühren)]
  - &target [Target amount (after fees), Zielbetrag (nach Gebühren)]
required:
  Direction: *direction
  Created on: [Erstellt am]
  Finished on: [Abgeschlossen am]
  Source fee amount: [Betrag der Ausgangsgebühr]
  Source fee currency: [Währung der Ausgangsgebühr]
  Source name: [Quellenname]
  Source amount (after fees): *source
  Source currency: [Ausgangswährung]
  Target name: [Name des Empfängers]
  Target amount (after fees): *target
  Target currency: [Zielwährung]
  Reference: [Referenz]
filters:
  # Money that went out and was refunded is back. A refund that came in is a row of its own.
  - "`Status` = 'COMPLETED' OR (`Status` = 'REFUNDED' AND `Direction` = 'IN')"
mapping:
  transactionid: ID
  timestamp: =COALESCE(`Finished on`, `Created on`)
  status: Status
  reference: Reference
  description: =IF(`Direction` = 'IN', `Source name`, `Target name`)
  kind: =CASE WHEN `Direction` = 'NEUTRAL' THEN 'conversion' WHEN `Status` = 'REFUNDED' THEN 'refund' ELSE 'payment' END
  payout_id: =REGEXP_SUBSTR(`Reference`, '\\b(po_[0-9A-Za-z]+|SHOPIFY-[0-9A-Z]{20,})')
# A conversion between two of your balances has the direction NEUTRAL, and gives a row for each.
iterations:
  - ledger_account: gross
    when: "`Direction` <> 'IN'"
    mapping:
      amount: =-TO_MINOR_UNITS(`Source amount (after fees)`, `Source currency`)
      currency: Source currency
  - ledger_account: gross
    when: "`Direction` <> 'OUT'"
    mapping:
      amount: =TO_MINOR_UNITS(`Target amount (after fees)`, `Target currency`)
      currency: Target currency
  # The fee on money that comes in was taken before it reached the balance.
  - ledger_account: fee
    own_measures: true
    when: "`Direction` <> 'IN' AND `Source fee amount` <> 0"
    mapping:
      amount: =-TO_MINOR_UNITS(`Source fee amount`, `Source fee currency`)
      currency: Source fee currency
      kind: ='fee'
