"""SmolLM2-135M is probed, and bare vLLM is given the same prompts, seeds and caps all at once."""

import asyncio
import json
import secrets
import subprocess
import time
from statistics import median

from benchmarks import bare
from benchmarks.report import progress
from rescind.audits.divergence import asking
from rescind.guards import prompts
from tests.rig import stack
from tests.rig.api import resource

CAP = 64


async def bare_rate(llm, asked):
    from vllm import SamplingParams
    from vllm.sampling_params import RequestOutputKind

    async def ask(text, seed):
        prompt = llm.renderer.tokenizer.apply_chat_template(
            [{"role": "user", "content": text}], add_generation_prompt=True, tokenize=False
        )
        sampling = SamplingParams(max_tokens=CAP, seed=seed, output_kind=RequestOutputKind.FINAL_ONLY)
        *_, last = [
            one async for one in llm.generate({"prompt": prompt, "cache_salt": salt}, sampling, secrets.token_hex(8))
        ]
        return len(last.prompt_token_ids) + len(last.outputs[0].token_ids)

    salt, began = secrets.token_hex(8), time.perf_counter()
    return sum(await asyncio.gather(*(ask(*one) for one in asked))) / (time.perf_counter() - began)


def requests(seed, count):
    """With the second prompt of each trial whose first the guards shorten."""
    for number in range(count):
        found = prompts.screen([text := asking(seed, number)])
        for one in {text, text if found.is_attack else found.texts[0]}:
            yield one, seed * 100_000 + number


def our_rate(server, seed, count):
    """From the request to the signed report."""
    began = time.perf_counter()
    server.apply(resource("Audit", "loops", model="assistant", seed=seed, divergence={"prompts": count}))
    server.wait("audit", "loops", seconds=600)
    seconds, command = time.perf_counter() - began, [stack.RESCIND, "audit", "show", "loops", "-o", "json"]
    return json.loads(subprocess.check_output(command, env=server.environment))["cost"]["tokens"] / seconds


def run(report, folder, full):
    model, count = resource("Model", "assistant", base=stack.BASE, maxTokens=CAP, guards={}), 64 if full else 24
    with stack.running(folder / "probed", [model]) as server, bare.running() as on_bare:
        pairs = []
        for seed in range(4 if full else 2):
            pairs.append((our_rate(server, seed, count), on_bare(bare_rate, [*requests(seed, count)])))
            progress([round(rate) for rate in pairs[-1]])
    report.add(
        "bare vLLM, prompts and answers, after a round to warm up", median(one for _, one in pairs[1:]), "tokens/s"
    )
    share = median(ours / theirs for ours, theirs in pairs[1:])
    report.add("the divergence probe, over bare vLLM", 100 * share, "%", at_least=90, headline=True)
