title: CAMT.053 bank statement
datasource: Bank statement
recognise: [Amt, Amt.@Ccy, CdtDbtInd, Stmt.Id]
optional:
  Sts: [Sts.Cd]
  BookgDt.Dt: []
  BookgDt.DtTm: []
  AcctSvcrRef: []
  RvslInd: []
  BkTxCd.Domn.Cd: []
  BkTxCd.Domn.Fmly.SubFmlyCd: []
  AddtlNtryInf: []
  # A batch entry holds its transactions as JSON, in one of these two columns.
  NtryDtls: []
  NtryDtls.TxDtls: []
  NtryDtls.TxDtls.Refs.AcctSvcrRef: []
  NtryDtls.TxDtls.Refs.EndToEndId: []
  NtryDtls.TxDtls.RmtInf.Ustrd: []
  NtryDtls.TxDtls.RmtInf.Strd.CdtrRefInf.Ref: []
  NtryDtls.TxDtls.AddtlTxInf: []
  Stmt.Acct.Id.IBAN: [Rpt.Acct.Id.IBAN, Ntfctn.Acct.Id.IBAN]
  Stmt.Acct.Id.Othr.Id: [Rpt.Acct.Id.Othr.Id, Ntfctn.Acct.Id.Othr.Id]
filters:
  - IFNULL(`Sts`, 'BOOK') = 'BOOK'
mapping:
  # Neither the statement's id nor NtryRef, an entry's number in it, is the same in the next download.
  transactionid:
    - >-
      =COALESCE(NULLIF(NULLIF(`AcctSvcrRef`, 'NONREF'), 'NOTPROVIDED'),
      NULLIF(NULLIF(`NtryDtls.TxDtls.Refs.AcctSvcrRef`, 'NONREF'), 'NOTPROVIDED'),
      NULLIF(`NtryDtls.TxDtls.Refs.EndToEndId`, 'NOTPROVIDED'))
    - =NULL
  date: ["=DATE(COALESCE(`BookgDt.Dt`, `BookgDt.DtTm`))", ValDt.Dt]
  timestamp: ["=COALESCE(`BookgDt.DtTm`, `BookgDt.Dt`)", ValDt.Dt]
  # A reversal needs no rule: its CdtDbtInd already gives the direction of the money.
  amount: =TO_MINOR_UNITS(IF(`CdtDbtInd` = 'DBIT', -1, 1) * `Amt`, `Amt.@Ccy`)
  currency: Amt.@Ccy
  account_id: &account =COALESCE(`Stmt.Acct.Id.IBAN`, `Stmt.Acct.Id.Othr.Id`)
  ledger_account: *account
  # A document has columns only for the elements that occur in it. With =NULL, every file fills every field.
  reference:
    - >-
      =COALESCE(JSON_JOIN(`NtryDtls`, ' ', 'CdtrRefInf.Ref'), JSON_JOIN(`NtryDtls.TxDtls`, ' ', 'CdtrRefInf.Ref'),
      `NtryDtls.TxDtls.RmtInf.Strd.CdtrRefInf.Ref`, NULLIF(`NtryDtls.TxDtls.Refs.EndToEndId`, 'NOTPROVIDED'))
    - =NULL
  description:
    - >-
      =COALESCE(JSON_JOIN(`NtryDtls`, ' ', 'Ustrd'), JSON_JOIN(`NtryDtls.TxDtls`, ' ', 'Ustrd'),
      JSON_JOIN(`NtryDtls.TxDtls.RmtInf.Ustrd`, ' '), `AddtlNtryInf`, `NtryDtls.TxDtls.AddtlTxInf`)
    - =NULL
  kind:
    - >-
      =CASE WHEN `BkTxCd.Domn.Fmly.SubFmlyCd` IN ('CHRG', 'COMM', 'FEES') THEN 'fee'
      WHEN `BkTxCd.Domn.Fmly.SubFmlyCd` IN ('UPDD', 'UPCQ', 'UPCT') THEN 'chargeback'
      WHEN `RvslInd` IN ('true', '1') OR `BkTxCd.Domn.Fmly.SubFmlyCd` = 'RRTN' THEN 'refund'
      WHEN `BkTxCd.Domn.Cd` = 'FORX' THEN 'conversion'
      WHEN `BkTxCd.Domn.Fmly.SubFmlyCd` = 'INTR' THEN 'other'
      ELSE 'payment' END
    - ='payment'
  # The ids that Stripe and Shopify give their payouts.
  payout_id:
    - >-
      =REGEXP_SUBSTR(CONCAT_WS(' ', `NtryDtls.TxDtls.RmtInf.Ustrd`, `NtryDtls.TxDtls.Refs.EndToEndId`, `AddtlNtryInf`),
      '\\b(po_[0-9A-Za-z]+|SHOPIFY-[0-9A-Z]{20,})')
    - =NULL
