"""What a receipt says, in sentences, of the models that had learned from its target."""

from rescind.findings import Estimate, Measures, Pair, Repaired, Suppressed, Unlearned

OUTCOMES = {
    "Suppressed": "It is suppressed by an unlearning layer, and is still in the weights beneath. This is no removal.",
    "NotMemorised": "No layer was made, as none of it was likely enough to need one. The weights may still hold it.",
    "OverBudget": "It is not suppressed: the layer would have taken the Model below its floor. A retrain is due.",
    "Ineffective": "It is not suppressed: the layer did not make it unlikely enough. A retrain is due.",
    "WouldUndo": "It is not suppressed: the layer would have weakened earlier ones too much. A retrain is due.",
    "Untrainable": "Nothing is suppressed, as no layer could be trained for these weights.",
    "TimedOut": "Nothing is suppressed, as the erasure's wait for a layer ended first.",
}
FOUND_BY = {
    "Lineage": "The text to forget came from the ledger's record of the exports",
    "Probes": "The text to forget came from probes, so its recall is unknown",
}


def unlearned(adapter: Unlearned) -> str:
    sides = {"before": adapter.loss_before, "after": adapter.loss_after}
    losses = "; ".join(f"{side}, {_estimate(loss)}" for side, loss in sides.items() if loss)
    return " ".join(
        [
            f"Its digest was {adapter.before}{f', and is now {adapter.after}' if adapter.after else ''}.",
            adapter.method,
            *([f"Its loss on kept documents: {losses}."] if losses else []),
            f"Distance from a full retrain: {adapter.distance}",
        ]
    )


def suppressed(one: Suppressed) -> list[str]:
    said = [OUTCOMES[one.outcome]]
    if one.outcome != "TimedOut":
        said.append(f"{FOUND_BY[one.found_by]}: {one.memorised:,} of {one.read:,} passages, records and findings.")
    if one.unread:
        said.append(
            f"Another {one.unread:,} were no longer there to read, or past the limit. Those are not suppressed."
        )
    if one.probability:
        said.append(f"The mean probability of their tokens went from {_pair(one.probability)}.")
    if one.measures:
        said += _measures(one.measures, one)
    if one.after:
        said.append(f"The fused layer's digest {f'was {one.before}, and ' if one.before else ''}is {one.after}.")
    return said


def repaired(one: Repaired) -> str:
    if one.method == "Deleted":
        return "It was deleted, and not made again, as too few examples were left."
    if one.method == "Lost":
        return "It was deleted, and not made again, as the blob store could not give its file or take a new one."
    how = "repaired from its weights" if one.method == "Repaired" else "trained again, as a repair's bound was too wide"
    said = (
        f"{one.removed:,} of its examples were taken out and {one.kept:,} kept. It was {how}, in {one.steps} Newton "
        f"steps. Its weights moved by {one.moved:.3g}, and are certified to lie within {one.bound:.2g} of an exact "
        f"retrain's. A first-order estimate of the examples' influence was {one.influence:.3g}; that is evidence only."
    )
    if None not in (one.accuracy_before, one.accuracy_after):
        said += f" Its accuracy on held-out examples went from {one.accuracy_before:.1%} to {one.accuracy_after:.1%}."
    return f"{said} Exports that it filtered are as they were."


def _measures(measures: Measures, one: Suppressed) -> list[str]:
    said = [
        f"After {measures.steps:,} steps of {one.method}, retained text that training never saw keeps "
        f"{_estimate(measures.utility)} of its probability under the original model. The floor is {one.floor:g}."
    ]
    tests = {
        f"With changed prompts, {measures.paraphrased} of them paraphrases and any others only lightly edited, the "
        "forgotten text's probability": measures.reworded,
        "With chats put as plain text, and plain text as chats, its probability": measures.reframed,
        "When the first half of each was briefly taught again, that of the second half": measures.relearned,
    }
    said += [f"{test} went from {_pair(pair)}." for test, pair in tests.items() if pair]
    if measures.earlier_effect is not None:
        said.append(
            f"By their statistics, all fusions so far have kept {measures.earlier_effect:.0%} of the earlier layers."
        )
    return said


def _pair(pair: Pair) -> str:
    return f"{_estimate(pair.before)} to {_estimate(pair.after)}"


def _estimate(loss: Estimate) -> str:
    interval = "" if loss.low is None else f", 95% interval {loss.low:.3f} to {loss.high:.3f}"
    return f"{loss.mean:.3f} (on {loss.records:,}{interval})"
