title: Google Analytics 4 report or exploration
datasource: Google Analytics 4
recognise:
  - [Session campaign, Session Google Ads campaign, Session source / medium, Session default channel group,
     Session primary channel group (Default Channel Group), First user campaign, Engaged sessions, Key events]
  - [Sessions, Total users, Active users, Event count, Total revenue, Purchase revenue, Ads cost, Conversions]
required:
  Date: []
optional:
  Session Google Ads customer ID: []
  Session Google Ads account name: []
  Session campaign ID: [Session Google Ads campaign ID]
  Session campaign: [Session Google Ads campaign, First user campaign, Campaign]
  Session Google Ads ad group name: []
  Country: []
  Session source / medium:
    [Session primary channel group (Default Channel Group), Session default channel group, Session source]
  Ads impressions: [Google Ads impressions]
  Ads clicks: [Google Ads clicks]
  Ads cost: [Google Ads cost]
  Key events: [Conversions]
  Total revenue: [Purchase revenue]
mapping:
  date: Date
  account_id: Session Google Ads customer ID
  account_name: Session Google Ads account name
  campaign_id: Session campaign ID
  campaign_name: Session campaign
  ad_group_name: Session Google Ads ad group name
  country: Country
  reference: Session source / medium
  impressions: Ads impressions
  clicks: Ads clicks
  cost: Ads cost
  conversions: Key events
  conversion_value: Total revenue
