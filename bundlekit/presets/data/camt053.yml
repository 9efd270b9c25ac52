title: CAMT.053 bank statement
datasource: Bank statement
recognise: [Amt, Amt.@Ccy, CdtDbtInd, Stmt.Id]
optional:
  Sts: [Sts.Cd]
  BookgDt.Dt: []
  BookgDt.DtTm: []
  AcctSvcrRef: []
  NtryRef: []
  AddtlNtryInf: []
  NtryDtls.TxDtls.Refs.AcctSvcrRef: []
  NtryDtls.TxDtls.Refs.EndToEndId: []
  NtryDtls.TxDtls.RmtInf.Ustrd: []
  NtryDtls.TxDtls.RmtInf.Strd.CdtrRefInf.Ref: []
  Stmt.Acct.Id.IBAN: []
  Stmt.Acct.Id.Othr.Id: []
filters:
  - IFNULL(`Sts`, 'BOOK') = 'BOOK'
mapping:
  transactionid: >-
    =COALESCE(`AcctSvcrRef`, `NtryDtls.TxDtls.Refs.AcctSvcrRef`,
    NULLIF(`NtryDtls.TxDtls.Refs.EndToEndId`, 'NOTPROVIDED'), CONCAT_WS(':', `Stmt.Id`, `NtryRef`))
  date: ["=DATE(COALESCE(`BookgDt.Dt`, `BookgDt.DtTm`))", ValDt.Dt]
  timestamp: ["=COALESCE(`BookgDt.DtTm`, `BookgDt.Dt`)", ValDt.Dt]
  # A reversal needs no rule: its CdtDbtInd already gives the direction of the money.
  amount: =TO_MINOR_UNITS(IF(`CdtDbtInd` = 'DBIT', -1, 1) * `Amt`, `Amt.@Ccy`)
  currency: Amt.@Ccy
  account_id: &account =COALESCE(`Stmt.Acct.Id.IBAN`, `Stmt.Acct.Id.Othr.Id`)
  # References are unique only within an account, and it is the ledger account that keeps equal transactions apart.
  ledger_account: *account
  reference: >-
    =COALESCE(`NtryDtls.TxDtls.RmtInf.Strd.CdtrRefInf.Ref`, NULLIF(`NtryDtls.TxDtls.Refs.EndToEndId`, 'NOTPROVIDED'))
  description: =COALESCE(`NtryDtls.TxDtls.RmtInf.Ustrd`, `AddtlNtryInf`)
