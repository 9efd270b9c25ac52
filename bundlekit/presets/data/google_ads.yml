title: Google Ads report
datasource: Google Ads
recognise:
  - [Cost, Kosten, Coste, Costo, Coût, Custo]
  - [Impr., Currency code, Währungscode, Conv. value, Conv.-Wert, Campaign state, Conv. (1-per-click),
     Código de moneda, Código da moeda, Codice valuta, Valutacode, Conv.waarde, Stato della campagna, CPC méd.,
     Gem. CPC]
  - [Day, Tag, Día, Jour, Campaign, Kampagne, Campaña, Campagne, Campaign ID, Customer ID, Ad group, Dia, Giorno, Dag,
     Campanha, Campagna]
required:
  Day: [Date, Tag, Día, Jour, Dia, Giorno, Dag]
  Cost: [Kosten, Coste, Costo, Coût, Custo]
optional:
  Week: [Woche, Semana, Semaine, Settimana]
  Month: [Monat, Mes, Mês, Mois, Mese, Maand]
  Quarter: [Quartal, Trimestre, Kwartaal]
  Customer ID: [Kundennummer, Klant-ID]
  Account name: [Account, Kontoname]
  Campaign ID: [Kampagnen-ID, ID da campanha, ID campagna, Campagne-ID]
  Campaign: [Campaign name, Kampagne, Campaña, Campagne, Campanha, Campagna]
  Ad group ID: [Anzeigengruppen-ID]
  Ad group: [Ad group name, Anzeigengruppe, Grupo de anuncios, Groupe d'annonces, Grupo de anúncios,
             Gruppo di annunci, Advertentiegroep]
  Ad ID: [Anzeigen-ID]
  Ad name: []
  Country/Territory (Matched): [Country/Territory (User location), Country/Territory]
  Currency code: [Currency, Währungscode, Código de moneda, Code de la devise, Code de devise, Código da moeda,
                  Codice valuta, Valutacode]
  Impr.: [Impressions, Impressionen, Impressões, Impressioni, Vertoningen, Vert.]
  Clicks: [Klicks, Clics, Cliques, Clic, Klikken]
  Conversions: [Conv. (1-per-click), Conversiones, Conversões, Conversioni, Conversies]
  Conv. value: [Total conv. value, Conv.-Wert, Valor de conv., Valeur de conv., Valor conv., Valor da conv.,
                Valore conv., Conv.waarde]
mapping:
  date: [Day, Week, Month, Quarter]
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
# `Total: Account` also covers removed campaigns, and those that the report's filter hides.
proof: {partial: scoped}
