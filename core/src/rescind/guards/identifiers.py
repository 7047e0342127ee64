"""Personal data that has a form of its own. Patterns here find candidates, and a library judges each."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import email_validator
import phonenumbers
from stdnum import iban, luhn
from stdnum.us import ssn

LONGEST = 256
"""No candidate reaches this far from its start, nor does what its pattern looks ahead at."""
LOOKS_BEHIND = 6
LETTER, SPACE = "0-9A-Za-zÀ-ɏ", " \u00a0\u202f"
DASH = r"\-\u2010\u2011\u2013"
CANDIDATE = re.compile(
    rf"""(?:(?<![{LETTER}\\])|(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{{4}}))(?:
      (?P<Email>[{LETTER}][{LETTER}_.%+-]{{0,63}}@(?:[{LETTER}-]{{1,40}}\.){{1,4}}[{LETTER}]{{2,24}})
    | (?P<IBAN>[A-Z]{{2}}\d\d(?:[{SPACE}]?[A-Z\d]{{4}}){{2,7}}(?:[{SPACE}]?[A-Z\d]{{1,3}})?)
    | (?<!\d\.)(?:
        (?P<Card>[2-6]\d{{3}}(?:\d{{9,15}}|(?:[{SPACE}{DASH}]\d{{4}}){{3}}|[{SPACE}{DASH}]\d{{6}}[{SPACE}{DASH}]\d{{4,5}}))
      | (?P<SSN>\d{{3}}[{DASH}]\d\d[{DASH}]\d{{4}})
      | (?P<Phone>(?:\+\d|\(?0\d)[\d{SPACE}{DASH}()./]{{5,20}}\d
          | (?:\(\d{{3}}\)[{SPACE}]?|\d{{3}}[{SPACE}{DASH}.])\d{{3}}[{SPACE}{DASH}.]\d{{4}})
    ))(?:(?![{LETTER}])|(?=x\d))""",
    re.VERBOSE | re.ASCII,
)
BREAK = re.compile(rf".*(?:[^{LETTER}{SPACE}{DASH}_.%+@()/]|[a-z][.)]?[{SPACE}])", re.DOTALL)
"""Matches up to the last place that no candidate spans."""
GROUP_END = re.compile(rf"[{LETTER}](?=[{SPACE}]|\Z)")
SEPARATORS = re.compile(rf"[{SPACE}{DASH}]")


@dataclass(frozen=True)
class Identifier:
    kind: str
    start: int
    end: int
    is_number: bool


class Detector:
    def __init__(self, region: str) -> None:
        self._region = region
        self._judges: dict[str, Callable[[str], bool]] = {
            "Email": _is_email,
            "IBAN": lambda text: iban.is_valid(SEPARATORS.sub("", text), check_country=False),
            "Card": lambda text: luhn.is_valid(SEPARATORS.sub("", text)),
            "SSN": lambda text: ssn.is_valid(SEPARATORS.sub("", text)),
            "Phone": self._is_phone,
        }

    def find(self, text: str, start: int = 0, before: int | None = None) -> Iterator[Identifier]:
        """Those that begin in that range."""
        while (match := CANDIDATE.search(text, start)) and (before is None or match.start() < before):
            kind, candidate, start = str(match.lastgroup), match[0], match.start() + 1
            # These two have no fixed length, so the pattern may have taken in what follows them.
            ends = (
                [one.end() for one in GROUP_END.finditer(candidate)] if kind in ("IBAN", "Phone") else [len(candidate)]
            )
            if end := next((end for end in ends[::-1] if end > 5 and self._judges[kind](candidate[:end])), None):
                start = match.start() + end
                yield Identifier(kind, match.start(), start, candidate.isdecimal())

    def _is_phone(self, text: str) -> bool:
        if text.lstrip("(")[0] == "0" and phonenumbers.country_code_for_region(self._region) == 1:
            return False  # times and dates begin so, and no North American number does
        try:
            return phonenumbers.is_valid_number(phonenumbers.parse(SEPARATORS.sub(" ", text), self._region))
        except phonenumbers.NumberParseException:
            return False


def _is_email(text: str) -> bool:
    try:
        return bool(email_validator.validate_email(text, check_deliverability=False))
    except email_validator.EmailNotValidError:
        return False
