title: TikTok Ads Manager export
datasource: TikTok Ads
recognise:
  - [Cost, "Cost ({currency})", Total cost, Spend]
  - [By Day, Clicks (destination), CPC (destination), CTR (destination), 2-second video views, 6-second video views,
     Purchases (website), Purchase value (website)]
  - [Impressions, Impression, Clicks (destination), Campaign name, Ad group name, Ad name]
required:
  By Day: [Date, Day]
  Cost: ["Cost ({currency})", Total cost, Spend]
optional:
  Account ID: [Advertiser ID]
  Account name: [Advertiser name]
  Campaign ID: []
  Campaign name: []
  Ad group ID: []
  Ad group name: []
  Ad ID: []
  Ad name: []
  Country/Region: [Country]
  Currency: []
  Impressions: [Impression]
  Clicks (destination): [Clicks, Click, Clicks (all)]
  Conversions: [Conversion, Complete payment, Purchases (website)]
  Total complete payment value: [Purchase value (website)]
mapping:
  date: By Day
  account_id: Account ID
  account_name: Account name
  campaign_id: Campaign ID
  campaign_name: Campaign name
  ad_group_id: Ad group ID
  ad_group_name: Ad group name
  ad_id: Ad ID
  ad_name: Ad name
  country: Country/Region
  currency: ["='{currency}'", Currency]
  impressions: Impressions
  clicks: Clicks (destination)
  cost: Cost
  conversions: Conversions
  conversion_value: Total complete payment value
