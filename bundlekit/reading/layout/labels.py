"""The words by which a row says that it is a total or a balance."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal

_WORD = (
    "totals?|totaal|totale|totales|totaux|totali|totais|totalt|sum|summe|summa|suma|somme|som|soma|gesamt|insgesamt"
    "|i alt|yhteensä|razem|łącznie|ogółem|celkem|spolu|összesen|toplam|итого|всего|усього|σύνολο|合計|合计|总计|總計"
    "|総計|합계|총계|전체|tổng số|tổng cộng"
)
_GRAND = (
    "(?:grand|report|overall|account) totals?|sub[- ]?(?:total|totaal|totale)s?|sous-total|gesamt(?:summe|ergebnis)"
    "|(?:zwischen|end)summe|eindtotaal|total (?:g[ée]n[ée]ral|geral)|totale (?:complessivo|generale)|totalsumma"
    "|suma (?:total|końcowa)|genel toplam|общий итог|小計|小计"
)
_SCOPE = (
    r"account|(?:all|filtered|removed|other|enabled) .*s|campaigns?|ad groups?|ads|keywords|konto|kampagnen|compte"
    r"|(?:search|display|video|shopping|performance max|demand gen)(?: campaigns| network| terms| partners)?"
    r"|campagnes|cuenta|campañas|conta"
)
_COUNTED = r"(?:of|de|von|van|di|sur) [0-9][0-9.,]* (?:r[eéi]sult|ergebnis|rows?|records?|items?|ad|campa).*"
_UNIT = "eur|usd|gbp|chf|sek|dkk|nok|pln|cad|aud|jpy|[$€£¥]|amount|costs?|spend|netto?|brutto|gross|[0-9]+"
_AROUND = r"[\s*=_#:.：-]*"

Strength = Literal["certain", "grand", "bare", "scoped", "partial"]

FORMS: Final[dict[Strength, str]] = {
    "certain": rf"(?i)^\s*(?:{_WORD})(?:\s?[:：] ?(?:{_SCOPE})| {_COUNTED})\s*$",
    "grand": rf"(?i)^{_AROUND}(?:{_GRAND}){_AROUND}$",
    "bare": rf"(?i)^{_AROUND}(?:{_WORD}|all campaigns)(?: (?:in )?\(?(?:{_UNIT})\)?)?{_AROUND}$",
    "scoped": rf"(?i)^\s*(?:(?:{_GRAND})[\s:]|(?:{_WORD})(?:\s?[:：]| (?:[-–—] (?:{_SCOPE})\s*$|(?:for|of|für) ))"
    r"|итого \()",
    "partial": rf"(?i)^\s*(?:{_WORD})[\s(]|\s(?:{_WORD}|{_GRAND}|ergebnis)\s*$",
}
"""For example `Total: Account`, `Grand total`, `Total`, `Total: Brand`, and `Brand Total` or `Total Care`."""

FIRM: Final = "|".join(f"(?:{form})" for strength, form in FORMS.items() if strength != "partial")

MARGIN: Final = "All"
"""What a pivot table calls the sum over a column's values. It is a usual value too, so only the sums can tell."""

STATISTIC: Final = r"(?i)^\s*(?:average|avg\.?|mean|median|durchschnitt|mittelwert|moyenne|promedio|gemiddelde):?\s*$"

CLOSING: Final = r"(?i:(?:closing|ending) balance|(?:end|eind|schluss)saldo|kontostand)"
BALANCE: Final = rf"^\s*(?:{CLOSING}|(?i:(?:opening|starting|beginning) balance|(?:anfangs|begin)saldo))"

_BALANCE = re.compile(BALANCE)
_MATCHERS = {strength: re.compile(form) for strength, form in FORMS.items()}
_STEMS = re.compile("|".join({word[:3] for word in _WORD.split("|")} | {"ergebnis", "all camp"}))


@dataclass(frozen=True)
class Label:
    position: int
    strength: Strength


def balance_in(row: Sequence[str]) -> str | None:
    """Return the cell that says `Opening balance` or the like, and no more."""
    return next((text for text in row if _BALANCE.fullmatch(text.rstrip(": "))), None)


def label_in(row: Sequence[str]) -> Label | None:
    """Return a row's strongest sign of being a total."""
    if not _STEMS.search(" ".join(row).lower()):
        return None
    for strength, matcher in _MATCHERS.items():
        for position, text in enumerate(row):
            if len(text) < 200 and matcher.search(text):
                return Label(position, strength)
    return None
