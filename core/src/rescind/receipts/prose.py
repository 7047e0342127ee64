"""A receipt in plain sentences, for a terminal or as one HTML page."""

import html
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rescind.findings import Artifact, Probe
from rescind.receipts import models
from rescind.receipts.statement import Receipt
from rescind.values import shown

STYLE = """
body { font: 16px/1.55 Georgia, serif; color: #1b1b1b; max-width: 46rem; margin: 3rem auto; padding: 0 1.25rem }
h1, h2 { font-family: system-ui, sans-serif; line-height: 1.25 }
h1 { font-size: 1.6rem } h2 { font-size: 1.05rem; margin: 2rem 0 .4rem; break-after: avoid }
h1 + p { font-size: 1.15rem; border-left: 4px solid #1b1b1b; padding-left: 1rem }
li, p { overflow-wrap: anywhere } li { margin: .3rem 0 }
figure { margin: 2rem 0; font: .9rem system-ui, sans-serif }
pre { font-size: .65rem; white-space: pre-wrap; word-break: break-all; background: #f3f3f3; padding: .75rem }
"""


@dataclass(frozen=True)
class Section:
    heading: str
    sentences: list[str]


@dataclass(frozen=True)
class Signed:
    noun: str
    command: str
    envelope: str
    public_keys: str


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def target_words(target: dict[str, Any]) -> str:
    if digests := target.get("subjectDigest"):
        scope = f' that Tenant "{target["tenant"]}" owns' if "tenant" in target else ""
        return f"the documents{scope} tagged with the subject whose keyed digest is {' or '.join(digests)}"
    if documents := target.get("documents"):
        shown = ", ".join(documents[:10]) + (", and others" if len(documents) > 10 else "")
        return f"{counted(len(documents), 'named document')} ({shown})"
    wording = {
        "source": 'the content of Source "{}"',
        "tenant": 'the content that Tenant "{}" owns',
        "adapter": 'the weights of Adapter "{}"',
        "license": 'the content held under the licence "{}"',
        "tier": 'the content in the tier "{}"',
    }
    return next((words.format(target[kind]) for kind, words in wording.items() if kind in target), "nothing")


def headline(receipt: Receipt) -> str:
    target = target_words(receipt.target)
    is_whole = all(one.is_whole for one in receipt.suppression)
    weights = "suppressed, not erased" if is_whole else "not erased, and not all suppressed"
    is_there = not is_whole or any(one.memorised for one in receipt.suppression)
    beyond = f" That is of its stored copies: in base weights it is {weights}." if is_there else ""
    return {
        "Erased": f"Rescind blocked and erased {target}.{beyond}",
        "NothingMatched": f"Nothing matched, and nothing was erased. Rescind searched for {target}.",
        "Withdrawn": f"The request was withdrawn, and nothing was erased. It had blocked {target}.",
        "JournalOverridden": "An administrator started Rescind without its journal of revocations.",
    }[receipt.outcome]


def sections(receipt: Receipt) -> list[Section]:
    quality = receipt.quality
    measured = (
        [f"{quality.measure} On {quality.sample}: {quality.before:.0%} before, {quality.after:.0%} after."]
        if quality
        else []
    )
    everything = [
        Section("The request", _request(receipt)),
        Section("What was searched", receipt.searched),
        Section("What was removed, and how", [_removal(artifact) for artifact in receipt.artifacts]),
        Section("How that was checked", [checked(p) for a in receipt.artifacts for p in a.probes if not p.not_run]),
        Section("Versions before and after", [f"{c.what}: {c.before} became {c.after}." for c in receipt.versions]),
        Section("Quality on what was kept", measured),
        Section("Adapters that had seen it", [*map(models.unlearned, receipt.adapters)]),
        Section("Quality classifiers that had seen it", [*map(models.repaired, receipt.classifiers)]),
        *(Section("Base weights", models.suppressed(one)) for one in receipt.suppression),
        Section("Distance from never having had it", receipt.distance),
        Section("What else derived from it", receipt.derived),
        Section("What remains", receipt.remains),
        Section("What was not checked", receipt.not_checked),
    ]
    return [section for section in everything if section.sentences]


def page(receipt: Receipt, envelope: str, public_keys: str) -> str:
    signed = Signed("receipt", "rescind receipt verify", envelope, public_keys)
    return html_page(f'Receipt for "{receipt.revocation}"', headline(receipt), sections(receipt), signed)


def html_page(title: str, lead: str, parts: Sequence[Section], signed: Signed, figures: str = "") -> str:
    """Loads nothing and runs nothing. The signed envelope is on it, as the page itself proves nothing."""
    title, noun = html.escape(title), signed.noun
    body = "".join(
        f"<h2>{html.escape(section.heading)}</h2><ul>"
        + "".join(f"<li>{html.escape(sentence)}</li>" for sentence in section.sentences)
        + "</ul>"
        for section in parts
    )
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        f"<style>{STYLE}</style><h1>{title}</h1><p>{html.escape(lead)}</p>{figures}{body}"
        f"<h2>How to check this {noun}</h2><p>Only the envelope below is signed; the words above are drawn from it. "
        f"Save it as <code>{noun}.json</code>, confirm the public key with its issuer, "
        "save that as <code>key.pem</code>, "
        f"and run <code>{signed.command} {noun}.json --key key.pem</code>.</p>"
        f'<pre id="key">{html.escape(signed.public_keys)}</pre>'
        f'<pre id="envelope">{html.escape(signed.envelope)}</pre></html>\n'
    )


def plain_page(title: str, lead: str, parts: Sequence[Section]) -> str:
    paragraphs = [title, textwrap.fill(lead, 100)]
    for section in parts:
        bullets = [textwrap.fill(s, 100, initial_indent="  - ", subsequent_indent="    ") for s in section.sentences]
        paragraphs.append("\n".join([section.heading, *bullets]))
    return "\n\n".join(paragraphs)


def _request(receipt: Receipt) -> list[str]:
    times = receipt.times
    steps = {"Received": times.received, "Blocked": times.blocked, "Erased": times.erased, "Signed": times.signed}
    sentences = [f"Reason given: {receipt.reason}"] if receipt.reason else []
    sentences.append(" ".join(f"{step} {shown(moment)}." for step, moment in steps.items() if moment))
    if times.deadline and receipt.outcome == "Erased":
        kept = "met" if times.signed <= times.deadline else "missed"
        sentences.append(f'The deadline under the policy "{receipt.policy}", {shown(times.deadline)}, was {kept}.')
    if receipt.log:
        sentences.append(f"This is entry {receipt.log.position} in the log of installation {receipt.installation}.")
    return sentences + receipt.delays


def _removal(artifact: Artifact) -> str:
    return f"{counted(artifact.count, artifact.kind)}. {artifact.method if artifact.count else ''}".strip()


def checked(probe: Probe) -> str:
    if probe.not_run:
        return f"{probe.looked_at}: {probe.not_run}."
    control = "found" if probe.control_found else "did not find"
    among = "" if probe.sought is None else f" of {probe.sought:,}"
    return f"{probe.looked_at}: found {probe.found:,}{among}. The same probe {control} {probe.control}."
