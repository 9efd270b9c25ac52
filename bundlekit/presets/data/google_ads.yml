title: Google Ads report
datasource: Google Ads
recognise:
  - [Cost, Kosten]
  - [Impr., Currency code, Währungscode, Conv. value, Conv.-Wert, Campaign state, Conv. (1-per-click)]
  - [Day, Tag, Campaign, Kampagne, Campaign ID, Customer ID, Ad group]
required:
  Day: [Date, Tag]
  Cost: [Kosten]
optional:
  Customer ID: [Kundennummer]
  Account name: [Account, Kontoname]
  Campaign ID: [Kampagnen-ID]
  Campaign: [Campaign name, Kampagne]
  Ad group ID: [Anzeigengruppen-ID]
  Ad group: [Ad group name, Anzeigengruppe]
  Ad ID: [Anzeigen-ID]
  Ad name: []
  Country/Territory (Matched): [Country/Territory (User location), Country/Territory]
  Currency code: [Currency, Währungscode]
  Impr.: [Impressions, Impressionen]
  Clicks: [Klicks]
  Conversions: [Conv. (1-per-click)]
  Conv. value: [Total conv. value, Conv.-Wert]
mapping:
  date: Day
  account_id: Customer ID
  account_name: Account name
  campaign_id: Campaign ID
  campaign_name: Campaign
  ad_group_id: Ad group ID
  ad_group_name: Ad group
  ad_id: Ad ID
  ad_name: Ad name
  country: Country/Territory (Matched)
  currency: Currency code
  impressions: Impr.
  clicks: Clicks
  cost: Cost
  conversions: Conversions
  conversion_value: Conv. value
