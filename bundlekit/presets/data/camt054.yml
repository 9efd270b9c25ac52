title: CAMT.054 debit and credit notification
extends: camt053
recognise: [Amt, Amt.@Ccy, CdtDbtInd, Ntfctn.Id]
