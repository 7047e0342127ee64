"""From a licence as people write it to SPDX.

A name is reduced to the set of its telling words, and so is each SPDX identifier. Only equal sets match, so any word
that we do not know, such as a restriction, leaves the name unknown. Nothing is guessed.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache

from license_expression import ExpressionError, Licensing, get_license_index

PUBLIC_DOMAIN = "LicenseRef-PublicDomain"
SHOWN_CANDIDATES = 3

PHRASES = {
    r"https?://(www\.)?|\.(html?|txt|php|md)\b|/(legalcode|deed)[.\w-]*": " ",
    r"license :: (osi approved :: )?": " ",
    r"\b(opensource|spdx|choosealicense)\.(org|com)|\.org\b": " ",
    r"creative ?commons": "cc",
    r"open ?data ?commons": "odc",
    r"\bcc\W*0\b|\bcc\W+(publicdomain\W+)?zero\b": "cc0",
    r"public ?domain\W+mark": "pdm",
    r"(odc )?public domain dedication (and|&) licen[cs]e": "pddl",
    r"(odc )?open database": "odbl",
    r"attribution": "by",
    r"share\W*alike": "sa",
    r"non\W*commercial": "nc",
    r"no\W*deriv(ative works|atives|s)?": "nd",
    r"affero (gnu )?(general public|gpl)": "agpl",
    r"(lesser|library)( or lesser)? (gnu )?(general public|gpl)": "lgpl",
    r"general public": "gpl",
    r"free documentation|\bfdl\b": "gfdl",
    r"mozilla( public)?": "mpl",
    r"eclipse public": "epl",
    r"european union public": "eupl",
    r"common development (and|&) distribution": "cddl",
    r"community data licen[cs]e agreement": "cdla",
    r"academic free": "afl",
    r"educational community": "ecl",
    r"boost software": "bsl",
    r"microsoft public": "ms pl",
    r"open government licen[cs]e": "ogl uk",
    r"(sil )?open font": "ofl",
    r"\basl\b|\basf\b|apache public": "apache",
    r"\bexpat\b": "mit",
    r"mit no by": "mit 0",
    r"new\W+or\W+revised|\bnew\b|\brevised\b": "new",
    r"bsd\W+(zero|0)\W*clause|(zero|0)\W*clause\W+bsd": "0bsd",
    r"\btwo(?=\W*clause)": "2",
    r"\bthree(?=\W*clause)": "3",
    r"\bor\W+(\(at your option\)\W+)?(any\W+)?(later|newer|greater)|(?<=\d)\+": " later ",
}
FILLERS = {"the", "license", "licence", "licenses", "licences", "licensed", "under", "version", "v", "ver", "only"}
FILLERS |= {"gnu", "software", "international", "unported", "generic", "universal", "clause"}
IMPLIED = {
    frozenset(telling.split()): (set(spared.split()), set(added.split()))
    for telling, spared, added in (
        ("cc0", "cc zero public domain publicdomain dedication", "1"),
        ("pdm", "", "cc 1"),
        ("cc by", "public", ""),
        ("bsd new", "new", "3"),
        ("bsd simplified", "simplified", "2"),
        ("isc", "iscl", ""),
        ("cdla", "dev", ""),
    )
}
"""Where the first words are all there, the second add nothing, and the third go without saying."""


@dataclass(frozen=True)
class Reading:
    expression: str | None
    note: str | None = None
    """Why there is no expression."""


@lru_cache(4096)
def read(written: str) -> Reading:
    if expression := _as_spdx(written) or _by_name(written) or _by_parts(written):
        return Reading(expression)
    words = _words(written)
    candidates = sorted((id for known, id in _names().items() if words and words < known), key=lambda id: (len(id), id))
    if candidates:
        return Reading(None, f"could mean {', '.join(candidates[:SHOWN_CANDIDATES])} or another")
    return Reading(None, "is not a licence that Rescind knows")


def _as_spdx(written: str) -> str | None:
    """An expression all of whose identifiers are SPDX's or the user's own, in SPDX's spelling."""
    parts = re.split(r"(\s+|[()])", written.strip())
    spelled = [
        part if not part.strip("() \t\n") or part.lower().startswith("licenseref-") else _ids().get(part.lower())
        for part in parts
    ]
    if None in spelled:
        return None
    try:
        tree = Licensing().parse("".join(filter(None, spelled)), simple=True)
    except ExpressionError, IndexError, AssertionError:  # the parser raises the last two on stray brackets
        return None
    return None if tree is None else str(tree)


def _by_name(written: str) -> str | None:
    return _names().get(_words(written))


def _by_parts(written: str) -> str | None:
    """Where `and` and `or` are mixed, people do not agree on which binds first."""
    for joint in ("or", "and"):
        parts = re.split(rf",?\s+{joint}\s+(?!later|newer|any )", written, flags=re.IGNORECASE)
        if len(parts) > 1 and all(named := [_by_name(part) for part in parts]):
            return f" {joint.upper()} ".join(dict.fromkeys(filter(None, named)))
    return None


def _words(name: str) -> frozenset[str]:
    name = " ".join(name.casefold().replace("_", " ").split())
    for pattern, replacement in PHRASES.items():
        name = re.sub(pattern, replacement, name)
    found = re.findall(r"cc0|0bsd|\d+(?:\.\d+)*|[^\W\d]+|[*?>≥]", re.sub(r"(?<=[a-z])v(?=\d)", " ", name))
    words = {re.sub(r"(\.0)+$", "", word) for word in found} - FILLERS
    for telling, (spared, added) in IMPLIED.items():
        if telling <= words:
            words = words - spared | added
    return frozenset(words)


@cache
def _ids() -> dict[str, str]:
    """An identifier that SPDX has replaced, such as GPL-2.0, stands for its successor."""
    entries = [entry for entry in get_license_index() if entry["spdx_license_key"]]
    former = {id: entry["spdx_license_key"] for entry in entries for id in entry["other_spdx_license_keys"]}
    ids = {id: id for id in (*(entry["spdx_license_key"] for entry in entries), "AND", "OR", "WITH")}
    ids |= {id: now for id, now in former.items() if re.fullmatch(r"([AL]?GPL|GFDL)-\d\.\d\+?", id)}
    return {id.lower(): now for id, now in ids.items() if not now.startswith("LicenseRef-")}


@cache
def _names() -> dict[frozenset[str], str]:
    alike = defaultdict(list)
    for id in set(_ids().values()) - {"AND", "OR", "WITH"}:
        alike[_words(id)].append(id)
    names = {words: ids[0] for words, ids in alike.items() if len(ids) == 1 and words}
    return names | {_words("Public Domain"): PUBLIC_DOMAIN}
