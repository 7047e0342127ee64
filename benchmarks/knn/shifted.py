"""What an adapter does to the neighbours. It learns one TOFU author on default settings; the keys are the base's."""

import torch
import transformers

from benchmarks.knn import baselines
from benchmarks.unlearn import example, tofu
from rescind.adapters.planning import plan
from rescind.resources.adapter import Training
from rescind_serving.lora.learner import PeftLearner
from tests.rig import stack

LEAD = 40


def read(learner, weights, rows):
    """Hidden states, next tokens and their log probabilities."""
    parts = []
    with learner._loaded(weights), torch.no_grad(), torch.autocast("cpu", learner.base.dtype):
        for ids in rows:
            found = learner._model(ids[None], output_hidden_states=True)
            logprobs = found.logits[0, LEAD:-1].float().log_softmax(-1).gather(1, ids[LEAD + 1 :, None])[:, 0]
            parts.append((found.hidden_states[-1][0, LEAD:-1].float(), ids[LEAD + 1 :], logprobs))
    return [torch.cat(some).numpy() for some in zip(*parts, strict=True)]


def run(report, store, texts, settings):
    tokenizer, training = transformers.AutoTokenizer.from_pretrained(stack.BASE), Training(shards=1, slices=1)
    rows = [ids for text in texts if len(ids := torch.tensor(tokenizer.encode(text))) > LEAD + 1]
    learner, (shard,) = PeftLearner(stack.BASE, training, False), plan(map(example, tofu(1)), training, "")
    weights = learner.train(None, shard.stages[0].lessons(training), lambda _: None)
    (hidden, following, logprobs), (moved, _, adapted) = (read(learner, one, rows) for one in (None, weights))
    own, shifted = (baselines.exact(store, queries, following) for queries in (hidden, moved))
    for name, chances in (("base", logprobs), ("adapter", adapted)):
        share = baselines.gain(chances, shifted, settings) / baselines.gain(chances, own, settings)
        report.add(f"the {name}'s gain from the adapter's neighbours, over that from the base's", 100 * share, "%")
