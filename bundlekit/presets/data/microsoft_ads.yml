title: Microsoft Advertising report
datasource: Microsoft Ads
recognise:
  - Spend
  - [TimePeriod, GregorianDate, Gregorian date, AccountNumber, Account number, Impr., Ad distribution, AdDistribution]
  - [Impressions, Impr., Clicks]
required:
  TimePeriod: [GregorianDate, Gregorian date, Time period, Date, Day]
  Spend: []
optional:
  AccountId: [Account ID, AccountNumber, Account number]
  AccountName: [Account name]
  CampaignId: [Campaign ID]
  CampaignName: [Campaign name, Campaign]
  AdGroupId: [Ad group ID]
  AdGroupName: [Ad group name, Ad group]
  AdId: [Ad ID]
  AdTitle: [Ad title]
  Country: [CountryOrRegion, Country/Region]
  CurrencyCode: [Currency code, Currency]
  Impressions: [Impr.]
  Clicks: []
  ConversionsQualified: [Conversions, Conv.]
  Revenue: []
mapping:
  date: TimePeriod
  account_id: AccountId
  account_name: AccountName
  campaign_id: CampaignId
  campaign_name: CampaignName
  ad_group_id: AdGroupId
  ad_group_name: AdGroupName
  ad_id: AdId
  ad_name: AdTitle
  country: Country
  currency: CurrencyCode
  impressions: Impressions
  clicks: Clicks
  cost: Spend
  conversions: ConversionsQualified
  conversion_value: Revenue
