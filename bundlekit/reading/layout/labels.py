"""The words that mark a row as a total or a balance."""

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

OPENING_WORDS: Final = (
    "(?:opening|starting|start|beginning|initial|previous) balance|balance (?:brought forward|b/f|forward)"
    "|(?:anfangs|begin|start|eröffnungs)saldo|alter (?:kontostand|saldo)|(?:ancien solde|solde (?:initial|précédent))"
    "|saldo (?:inicial|iniziale|anterior|początkowe)|(?:ingående|inngående) saldo|počáteční zůstatek"
)
CLOSING_WORDS: Final = (
    "(?:closing|ending|end|final|new) balance|balance (?:carried forward|c/f)|(?:end|eind|schluss)saldo"
    "|(?:neuer )?kontostand|neuer saldo|nouveau solde|solde final|saldo (?:final|finale|końcowe)|utgående saldo"
    "|konečný zůstatek|s a l d o|saldo atual"
)

BALANCE: Final = rf"^[\s#*]*(?i:{OPENING_WORDS}|{CLOSING_WORDS})"

CLOSING: Final = r"(?i:(?:closing|ending) balance|(?:end|eind|schluss)saldo|kontostand)"
PLAIN_BALANCE: Final = rf"^\s*(?:{CLOSING}|(?i:(?:opening|starting|beginning) balance|(?:anfangs|begin)saldo))"
"""The words that every release has taken for a balance."""

_BALANCE_COLUMN = re.compile(
    r"(?i)^(?!.*(?:impact|open|start|begin|before|previous|due|outstanding|remaining|transaction id|type|currency))"
    r".*(?:balance|\bbal\b|saldo|\bsolde\b|kontostand|guthaben|zůstatek|egyenleg|bakiye|остаток|残高|余额)"
)
_PLATFORM_TOTAL = re.compile(
    rf"(?i)^\s*(?:{_WORD})\s?[:：] ?(?:.* )?(?:keywords|campaigns|networks?|partners|terms|ads|groups|experiments)\b"
)
_BALANCE = re.compile(PLAIN_BALANCE)
_MATCHERS = {strength: re.compile(form) for strength, form in FORMS.items()}
_STEMS = re.compile("|".join({word[:3] for word in _WORD.split("|")} | {"ergebnis", "all camp"}))


@dataclass(frozen=True)
class Label:
    position: int
    strength: Strength


def balance_in(row: Sequence[str]) -> str | None:
    """Return the cell that says `Opening balance` or the like, and no more."""
    return next((text for text in row if _BALANCE.fullmatch(text.rstrip(": "))), None)


def names_balance(column: str) -> bool:
    """Return whether a column's name says that it holds the account's balance after each row."""
    return _BALANCE_COLUMN.match(column[:100].replace("_", " ")) is not None


def is_platform_total(text: str) -> bool:
    """Return whether a label sums up a kind of an ad platform's items, as `Total: Search keywords on tablets` does."""
    return _PLATFORM_TOTAL.match(text) is not None


def label_in(row: Sequence[str]) -> Label | None:
    """Return a row's strongest sign of being a total."""
    if not _STEMS.search(" ".join(row).lower()):
        return None
    for strength, matcher in _MATCHERS.items():
        for position, text in enumerate(row):
            if len(text) < 200 and matcher.search(text):
                return Label(position, strength)
    return None
