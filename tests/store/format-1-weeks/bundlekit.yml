# The settings of a bundlekit project. An example:
#
#   datastreams:
#     google:
#       preset: google_ads
#     shop:
#       mapping: {date: Day, campaign_name: Campaign, cost: Spend}
#     all_ads:
#       bundle:
#         datastreams: [google, shop]

timezone: UTC
datastreams:
  google:
    mapping:
      date: Day
      campaign_name: Campaign
      cost: Cost
    overlap: newest
  meta:
    mapping:
      date: Day
      campaign_name: Campaign
      cost: Cost
  pay:
    mapping:
      transactionid: Id
      timestamp: At
      amount: =TO_MINOR_UNITS(Sum, 'EUR')
      status: Status
  stock:
    connector:
      type: files
      url: inbox
  sales:
    mapping:
      date: day
      quantity: quantity
    connector:
      type: sql
      url: sqlite:///shop.db
      query: SELECT * FROM sales WHERE day BETWEEN :start AND :end
  all_ads:
    bundle:
      datastreams: [google, meta]
    filters:
      - cost > 0
  everything:
    bundle:
      datastreams: [all_ads, sales]
  plain:
    bundle:
      datastreams: [stock]
      apply_mapping: false
    mapping:
      date: Date
      quantity: Count
