datastreams:
  ads:
    mapping: {date: Day, campaign_id: Campaign, cost: Cost}
    errors: skip
    write: {strategy: upsert, keys: [date, campaign_id]}
  all:
    bundle: {datastreams: [ads]}
  shop:
    connector: {type: files, url: inbox}
    mapping:
      transactionid: id
      timestamp: at
      amount: =TO_MINOR_UNITS(total, 'EUR')
