title: LinkedIn Campaign Manager report
datasource: LinkedIn Ads
recognise:
  - Total Spent
  - [Start Date (in UTC), Campaign Group Name, Campaign Group ID, Clicks to Landing Page, Total Social Actions]
required:
  Start Date (in UTC): [Date]
  Total Spent: []
  Any ad set column: [Ad Set Name, Ad Set ID]
optional:
  Account ID: []
  Account Name: []
  Campaign Group Name: []
  Ad Set ID: []
  Ad Set Name: []
  # LinkedIn now calls a campaign an ad set, and a campaign group a campaign. Both layouts must give the same rows.
  Campaign or ad set ID: [Ad Set ID, Campaign ID]
  Campaign or ad set name: [Ad Set Name, Campaign Name]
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
  campaign_id: Campaign or ad set ID
  campaign_name: Campaign or ad set name
  ad_group_id: Ad Set ID
  ad_group_name: Ad Set Name
  # The level above: Campaign Group Name, or in the new layout Campaign Name.
  reference: [Campaign Group Name, "=NVL2(`Any ad set column`, `Campaign Name`, NULL)", ""]
  ad_id: Ad ID
  ad_name: Ad Name
  currency: Currency
  impressions: Impressions
  clicks: Clicks
  cost: Total Spent
  conversions: Conversions
  conversion_value: Total Conversion Value
