title: Meta Ads Manager export
datasource: Meta Ads
recognise:
  - ["Amount spent ({currency})", "Ausgegebener Betrag ({currency})", "Montant dépensé ({currency})",
     "Importe gastado ({currency})", "Valor usado ({currency})", "Importo speso ({currency})",
     "Besteed bedrag ({currency})", Amount spent]
  - [Reporting starts, Berichtsstart, Berichtsbeginn, Ad set name, Link clicks, Link-Klicks, Clicks (all), Reach,
     Reichweite, "Amount spent ({currency})", "Ausgegebener Betrag ({currency})", "Montant dépensé ({currency})",
     "Importe gastado ({currency})", "Valor usado ({currency})", "Importo speso ({currency})",
     "Besteed bedrag ({currency})"]
  - [Reporting starts, Day, Tag, Campaign name, Kampagnenname, Ad set name, Ad name, Anzeigenname, Début des rapports,
     Nom de la campagne, Inicio del informe, Nombre de la campaña, Início dos relatórios, Dia, Nome da campanha,
     Inizio dei report, Giorno, Nome della campagna, Start rapportage, Dag, Campagnenaam, Naam campagne]
required:
  Amount spent ({currency}): ["Ausgegebener Betrag ({currency})", "Montant dépensé ({currency})",
                              "Importe gastado ({currency})", "Valor usado ({currency})", "Importo speso ({currency})",
                              "Besteed bedrag ({currency})", Amount spent, Ausgegebener Betrag]
  Reporting starts: [Berichtsstart, Berichtsbeginn, Début des rapports, Inicio del informe, Início dos relatórios,
                     Inizio dei report, Start rapportage]
  Reporting ends: [Berichtsende, Fin des rapports, Fin del informe, Término dos relatórios, Fim dos relatórios,
                   Fine dei report, Einde rapportage]
optional:
  Day: [Date, Tag, Jour, Día, Dia, Giorno, Dag]
  Account ID: [Konto-ID]
  Account name: [Kontoname, Nom du compte, Nombre de la cuenta]
  Campaign ID: [Kampagnen-ID, Campagne-ID]
  Campaign name: [Kampagnenname, Name der Kampagne, Nom de la campagne, Nombre de la campaña, Nome da campanha,
                  Nome della campagna, Campagnenaam, Naam campagne]
  Ad set ID: [Anzeigengruppen-ID, Advertentieset-ID]
  Ad set name: [Name der Anzeigengruppe, Anzeigengruppenname, Nom de l’ensemble de publicités,
                Nom de l'ensemble de publicités, Nombre del conjunto de anuncios, Nome do conjunto de anúncios,
                Nome del gruppo di inserzioni, Naam advertentieset, Advertentiesetnaam]
  Ad ID: [Anzeigen-ID, Identifiant de la publicité, Identificador del anuncio, ID do anúncio, Advertentie-ID]
  Ad name: [Anzeigenname, Name der Anzeige, Nom de la publicité, Nombre del anuncio, Nome do anúncio,
            Nome dell'inserzione, Nome dell’inserzione, Advertentienaam, Naam advertentie]
  Country: [Land, Pays, País]
  Currency: [Währung, Devise, Divisa]
  Impressions: [Impressionen, Impresiones, Impressões, Impression, Vertoningen, Weergaven]
  Link clicks: [Link-Klicks, Clics sur un lien, Clics en el enlace, Cliques no link, Clic sul link, Klikken op links,
                Clicks (all), Klicks (alle), Clics (tous), Clics (todos), Cliques (todos), Clic (tutti),
                Klikken (alle)]
  # Not Results, which counts another thing for each campaign's objective: reach, clicks, video plays.
  Purchases: [Website purchases, Käufe, Website-Käufe, Achats, Compras, Acquisti, Aankopen]
  Purchases conversion value: [Website purchases conversion value, Valeur de conversion des achats,
                               Valor de conversión de compras, Valor de conversão da compra,
                               Valore di conversione degli acquisti, Conversiewaarde van aankopen]
filters:
  # The summary row has no label: it leaves its names and ids empty.
  - - >-
      COALESCE(`Campaign name`, `Campaign ID`, `Ad set name`, `Ad set ID`, `Ad name`, `Ad ID`, `Day`, `Country`)
      IS NOT NULL
    - COALESCE(`Account name`, `Account ID`) IS NOT NULL
mapping:
  date: [Day, Reporting starts]
  account_id: Account ID
  account_name: Account name
  campaign_id: Campaign ID
  campaign_name: Campaign name
  ad_group_id: Ad set ID
  ad_group_name: Ad set name
  ad_id: Ad ID
  ad_name: Ad name
  country: Country
  currency: ["='{currency}'", Currency]
  impressions: Impressions
  clicks: Link clicks
  cost: Amount spent ({currency})
  conversions: Purchases
  conversion_value: Purchases conversion value
legacy:
  mapping:
    date:
      - Day
      - >-
        =IF(`Reporting starts` = `Reporting ends`, DATE(`Reporting starts`),
        DATE(CONCAT('Export with the breakdown by day: this row covers ', `Reporting starts`, ' to ',
        `Reporting ends`)))
