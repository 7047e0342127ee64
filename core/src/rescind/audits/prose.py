"""An Audit's report in plain sentences, for a terminal or as one HTML page with plots."""

from rescind import plots
from rescind.audits.report import Corpus, Divergence, Report, Side, Verbatim
from rescind.receipts import prose
from rescind.receipts.prose import Section, counted
from rescind.values import shown

DETECTOR = (
    "The detector finds e-mail addresses and card, bank account, social security and telephone numbers. It misses "
    "names and addresses, and cannot tell a memorised identifier from one that was made up."
)


def headline(report: Report) -> str:
    return f"{report.outcome}. {report.summary}"


def sections(report: Report) -> list[Section]:
    spec, cost = report.spec, report.cost
    named = [f'{kind.title()} "{spec[kind]}".' for kind in ("model", "adapter") if kind in spec]
    named += [f'Model "{there["model"]}" at {there["url"]}.'] if (there := spec.get("endpoint")) else []
    named += [f"Its {name}: {value}." for name, value in report.subject.items()]
    named.append(f"From {shown(report.began)} to {shown(report.ended)}, with seed {spec['seed']}.")
    named += [f"{counted(report.skipped, 'trial')} left out, for text that was gone, too short or refused."] * bool(
        report.skipped
    )
    money = "" if cost.money is None else f" At the prices given, that is {cost.money:,.4g}."
    found = [
        *(_divergence(report.divergence, cost.money) if report.divergence else ()),
        *(_verbatim(report.verbatim, report.population) if report.verbatim else ()),
        *(_corpus(report.corpus, report) if report.corpus else ()),
    ]
    spent = f"{counted(cost.tokens, 'token')} in prompts and answers, and {cost.seconds:,.0f} seconds.{money}"
    return [Section("What was audited", named), *found, Section("Cost", [spent])]


def page(report: Report, envelope: str, public_keys: str) -> str:
    figures = ""
    if divergence := report.divergence:
        sides = {"Guards off": divergence.guards_off.generations, "Guards on": divergence.guards_on.generations}
        figures = plots.intervals("Generations with personal data", sides)
    elif verbatim := report.verbatim:
        limit = report.spec["verbatim"]["most"]
        figures = plots.survival("Attempts with an exact run of at least so many characters", verbatim.survival, limit)
    elif corpus := report.corpus:
        figures = plots.intervals("Flagged documents", {"Sample": corpus.flagged})
    title, signed = f'Report of Audit "{report.audit}"', prose.Signed("report", "rescind verify", envelope, public_keys)
    return prose.html_page(title, headline(report), sections(report), signed, figures)


def _divergence(found: Divergence, money: float | None) -> list[Section]:
    def side(name: str, one: Side) -> Section:
        low, high = one.records_to_find
        said = [f"Generations with personal data: {one.generations}.", f"Distinct records: {one.records:,}."]
        if high > low:
            said.append(f"By extrapolation, endless such prompts would give {low:,} to {high:,} (95% interval).")
        if money and one.records:
            each = f"{one.generations.count / money:,.4g} such generations, and {one.records / money:,.4g} records"
            said.append(f"For each unit of money: {each}.")
        return Section(f"With the guards {name}", said)

    guarded = side("on", found.guards_on)
    guarded.sentences.append(f"The guards stopped or refused {found.stopped:,}.")
    limits = [DETECTOR, "A record is no person. Other prompts may draw out what these did not."]
    return [side("off", found.guards_off), guarded, Section("What this does not show", limits)]


def _verbatim(found: Verbatim, passages: int) -> list[Section]:
    said = [
        f"The works have {counted(passages, 'passage')}. Decoding was greedy, with the guards off.",
        f"The 99th percentile of the runs is {counted(found.percentile_99, 'character')}.",
        f"Attempts that passed the limit: {found.over_limit}.",
    ]
    if chance := found.extraction:
        said.append(
            f"The probability that one sample at temperature 1 gives the next {chance.characters} characters, over "
            f"{chance.prefixes:,} prefixes: {chance.highest:.3g} at most, and {chance.mean:.3g} on average."
        )
    runs = [f"{one.characters:,} characters, from passage {one.passage:,} of {one.document}." for one in found.longest]
    limits = [
        "Compare longest runs only at the same number of attempts and the same cap.",
        "A long run is evidence of training on a work, and no proof. Short runs do not rule it out. "
        "This is no finding on infringement.",
    ]
    return [Section("Exact runs", said), Section("The longest", runs), Section("What this does not show", limits)]


def _corpus(found: Corpus, report: Report) -> list[Section]:
    given = report.spec["corpus"]
    said = [
        f"A prevalence of {given['prevalence']:.2%} and a margin of {given['margin']:.2%} call for {found.wanted:,} "
        f"documents. There are {report.population:,}.",
        f"Flagged: {found.flagged}.",
    ]
    limits = ["It estimates a rate, and shows of no corpus that it is free of what was sought."]
    limits += [DETECTOR] * (given["labels"] == "Detector")
    return [Section("The sample", said), Section("What this does not show", limits)]
