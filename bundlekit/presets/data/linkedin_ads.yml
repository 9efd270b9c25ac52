title: LinkedIn Campaign Manager report
datasource: LinkedIn Ads
recognise:
  - Total Spent
  - [Start Date (in UTC), Campaign Group Name, Campaign Group ID, Clicks to Landing Page, Total Social Actions]
required:
  Start Date (in UTC): [Date]
  Total Spent: []
optional:
  Account ID: []
  Account Name: []
  Campaign ID: []
  Campaign Name: []
  Ad Set ID: []
  Ad Set Name: []
  Ad ID: [Creative ID]
  Ad Name: [Creative Name]
  Currency: []
  Impressions: []
  Clicks: []
  Conversions: []
  Total Conversion Value: []
mapping:
  date: Start Date (in UTC)
  account_id: Account ID
  account_name: Account Name
  campaign_id: Campaign ID
  campaign_name: Campaign Name
  ad_group_id: Ad Set ID
  ad_group_name: Ad Set Name
  ad_id: Ad ID
  ad_name: Ad Name
  currency: Currency
  impressions: Impressions
  clicks: Clicks
  cost: Total Spent
  conversions: Conversions
  conversion_value: Total Conversion Value
