datastreams:
  redone:
    mapping:
      date: Day
      campaign_name: Campaign
      cost: Cost
  waiting:
    mapping:
      date: Day
      campaign_name: Campaign
      cost: Cost
  second_day:
    bundle:
      datastreams: [waiting]
  budgets:
    mapping:
      date: Day
      campaign_name: Campaign
      cost: Cost
  latest:
    bundle:
      datastreams: [budgets]
    write:
      strategy: upsert
      keys: [campaign_name]
  outer:
    bundle:
      datastreams: [latest]
