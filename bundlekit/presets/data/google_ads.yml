title: Google Ads report
datasource: Google Ads
recognise:
  - [Cost, Kosten, Coste, Costo, Coût]
  - [Impr., Currency code, Währungscode, Conv. value, Conv.-Wert, Campaign state, Conv. (1-per-click),
     Código de moneda]
  - [Day, Tag, Día, Jour, Campaign, Kampagne, Campaña, Campagne, Campaign ID, Customer ID, Ad group]
required:
  Day: [Date, Tag, Día, Jour]
  Cost: [Kosten, Coste, Costo, Coût]
optional:
  Customer ID: [Kundennummer]
  Account name: [Account, Kontoname]
  Campaign ID: [Kampagnen-ID]
  Campaign: [Campaign name, Kampagne, Campaña, Campagne]
  Ad group ID: [Anzeigengruppen-ID]
  Ad group: [Ad group name, Anzeigengruppe, Grupo de anuncios, Groupe d'annonces]
  Ad ID: [Anzeigen-ID]
  Ad name: []
  Country/Territory (Matched): [Country/Territory (User location), Country/Territory]
  Currency code: [Currency, Währungscode, Código de moneda, Code de la devise, Code de devise]
  Impr.: [Impressions, Impressionen]
  Clicks: [Klicks, Clics]
  Conversions: [Conv. (1-per-click), Conversiones]
  Conv. value: [Total conv. value, Conv.-Wert, Valor de conv., Valeur de conv.]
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
