title: Amazon Ads sponsored ads report
datasource: Amazon Ads
recognise:
  - &spend [Spend, Cost]
  - [Portfolio name, Advertised ASIN, Customer Search Term, Click-Thru Rate (CTR), 7 Day Total Sales,
     14 Day Total Sales, 7 Day Total Orders (#), 14 Day Total Orders (#)]
  - [Impressions, Clicks]
  - Campaign Name
required:
  Spend: *spend
optional:
  Date: []
  Campaign ID: []
  Campaign Name: []
  Ad Group ID: []
  Ad Group Name: []
  Advertised SKU: [Advertised ASIN]
  Country: []
  Currency: []
  Impressions: []
  Clicks: []
  # Sponsored Products count sales for 7 days after a click, and Sponsored Brands and Display for 14.
  7 Day Total Orders (#): [14 Day Total Orders (#), 7 Day Total Orders, 14 Day Total Orders]
  7 Day Total Sales: [14 Day Total Sales, 7 Day Total Sales (₹), 14 Day Total Sales (₹)]
mapping:
  date:
    - Date
    # A row for a longer period has no day. It fails, and the error shows this text.
    - >-
      =IF(`Start Date` = `End Date`, DATE(`Start Date`),
      DATE(CONCAT('Export with the time unit Daily: this row covers ', `Start Date`, ' to ', `End Date`)))
  campaign_id: Campaign ID
  campaign_name: Campaign Name
  ad_group_id: Ad Group ID
  ad_group_name: Ad Group Name
  ad_name: Advertised SKU
  country: Country
  currency: Currency
  impressions: Impressions
  clicks: Clicks
  cost: Spend
  conversions: 7 Day Total Orders (#)
  conversion_value: 7 Day Total Sales
