title: Meta Ads Manager export
datasource: Meta Ads
recognise:
  - ["Amount spent ({currency})", "Ausgegebener Betrag ({currency})", Amount spent]
  - [Reporting starts, Berichtsstart, Berichtsbeginn, Ad set name, Link clicks, Link-Klicks, Clicks (all), Reach,
     Reichweite, "Amount spent ({currency})", "Ausgegebener Betrag ({currency})"]
  - [Reporting starts, Day, Tag, Campaign name, Kampagnenname, Ad set name, Ad name, Anzeigenname]
required:
  Amount spent ({currency}): ["Ausgegebener Betrag ({currency})", Amount spent, Ausgegebener Betrag]
  Reporting starts: [Berichtsstart, Berichtsbeginn]
  Reporting ends: [Berichtsende]
optional:
  Day: [Date, Tag]
  Account ID: [Konto-ID]
  Account name: [Kontoname]
  Campaign ID: [Kampagnen-ID]
  Campaign name: [Kampagnenname, Name der Kampagne]
  Ad set ID: [Anzeigengruppen-ID]
  Ad set name: [Name der Anzeigengruppe, Anzeigengruppenname]
  Ad ID: [Anzeigen-ID]
  Ad name: [Anzeigenname, Name der Anzeige]
  Country: [Land]
  Currency: [Währung]
  Impressions: [Impressionen]
  Link clicks: [Link-Klicks, Clicks (all), Klicks (alle)]
  # Not Results, which counts another thing for each campaign's objective: reach, clicks, video plays.
  Purchases: [Website purchases, Käufe, Website-Käufe]
  Purchases conversion value: [Website purchases conversion value]
filters:
  # The summary row has no label: it leaves its names and ids empty.
  - - >-
      COALESCE(`Campaign name`, `Campaign ID`, `Ad set name`, `Ad set ID`, `Ad name`, `Ad ID`, `Day`, `Country`)
      IS NOT NULL
    - COALESCE(`Account name`, `Account ID`) IS NOT NULL
mapping:
  date:
    - Day
    # A row for a longer period has no day. It fails, and the error shows this text.
    - >-
      =IF(`Reporting starts` = `Reporting ends`, DATE(`Reporting starts`),
      DATE(CONCAT('Export with the breakdown by day: this row covers ', `Reporting starts`, ' to ', `Reporting ends`)))
  account_id: Account ID
  account_name: Account name
  campaign_id: Campaign ID
  campaign_name: Campaign name
  ad_group_id: Ad set ID
  ad_group_name: Ad set name
  ad_id: Ad ID
  ad_name: Ad name
  country: Country
  currency: ["='{currency}'", Currency]
  impressions: Impressions
  clicks: Link clicks
  cost: Amount spent ({currency})
  conversions: Purchases
  conversion_value: Purchases conversion value
