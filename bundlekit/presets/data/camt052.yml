title: CAMT.052 account report
extends: camt053
recognise: [Amt, Amt.@Ccy, CdtDbtInd, Rpt.Id]
