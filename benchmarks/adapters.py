"""Many tenants' adapters on one engine: are their logprobs PEFT's, and is mixed traffic as quick as on bare vLLM?"""

import asyncio
import json
import random
import time
from statistics import median

import openai

from benchmarks import bare
from benchmarks.report import progress, public
from tests.rig import stack
from tests.rig.adapters import adapter, own_source, peft_logprobs, save_peft
from tests.rig.api import resource

ENGINE = {"adapters": {}}
AT_ONCE, NEW_TOKENS, ROUNDS = 16, 24, 3
MODULES = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]


async def in_turn(requests, ask):
    """Tokens a second."""
    waiting, began, counts = iter(requests), time.perf_counter(), []

    async def client():
        for request in waiting:
            counts.append(await ask(*request))

    await asyncio.gather(*(client() for _ in range(AT_ONCE)))
    return sum(counts) / (time.perf_counter() - began)


async def bare_rate(llm, requests, folders):
    """It reads PEFT's own folders."""
    from vllm import SamplingParams
    from vllm.lora.request import LoRARequest
    from vllm.sampling_params import RequestOutputKind

    async def ask(number, prompt):
        sampling = SamplingParams(temperature=0, max_tokens=NEW_TOKENS, output_kind=RequestOutputKind.FINAL_ONLY)
        lora = LoRARequest(str(number), number + 1, str(folders[number]))
        async for output in llm.generate(prompt, sampling, str(time.time_ns()), lora_request=lora):
            count = len(output.outputs[0].token_ids)
        return count

    return await in_turn(requests, ask)


async def our_rate(server, keys, requests):
    async with openai.AsyncOpenAI(base_url=f"{server.url}/v1", api_key="set for each request", max_retries=0) as client:

        async def ask(number, prompt):
            options = {"model": f"a{number}", "prompt": prompt, "temperature": 0, "max_tokens": NEW_TOKENS}
            reply = await client.with_options(api_key=keys[number]).completions.create(**options)
            return reply.usage.completion_tokens

        return await in_turn(requests, ask)


def run(report, folder, full):
    import transformers

    transformers.logging.disable_progress_bar()
    count, lots = 200 if full else 24, random.Random(0)
    model = transformers.AutoModelForCausalLM.from_pretrained(stack.BASE, dtype="float32")
    tokenizer = transformers.AutoTokenizer.from_pretrained(stack.BASE)
    questions = [json.loads(line)["question"] for line in public("tofu/full.jsonl").read_text().splitlines()]
    prompts = [f"Question: {question}\nA long answer:" for question in questions]  # or it would end at once
    progress(f"saving {count} adapters")
    shapes = [{"r": lots.choice([4, 8, 16]), "target_modules": lots.sample(MODULES, 3)} for _ in range(count)]
    folders = [save_peft(model, folder / f"a{n}", n, spread=0.02, **shape) for n, shape in enumerate(shapes)]
    resources = [resource("Datastore", "library"), resource("Model", "tuned", base=stack.BASE, engine=ENGINE)]
    for n in range(count):
        resources += [resource("Tenant", f"t{n}"), own_source(f"s{n}", f"t{n}")]

    with stack.running(folder / "home", resources) as server, bare.running(**ENGINE) as on_bare:
        began = time.perf_counter()
        server.apply(*(adapter(f"a{n}", f"s{n}", tenant=f"t{n}", uri=folders[n]) for n in range(count)))
        for n in range(count):
            server.wait("adapter", f"a{n}", seconds=600)
        report.add(f"importing {count} adapters", time.perf_counter() - began, "s")
        keys, worst = [server.admin.post("keys", tenant=f"t{n}")["key"] for n in range(count)], 0.0
        for n in range(count):
            options = {"model": f"a{n}", "prompt": prompts[n], "temperature": 0, "max_tokens": 1, "logprobs": 0}
            found = server.openai(key=keys[n]).completions.create(**options).choices[0].logprobs
            (expected,) = peft_logprobs(model, folders[n], tokenizer.encode(prompts[n]), None)
            worst = max(worst, abs(found.token_logprobs[0] - expected))
        report.add("largest difference from PEFT's logprob, in millionths", worst * 1e6, below=1000)

        rates = {"Rescind": [], "bare vLLM": []}
        for _ in range(1 + ROUNDS):
            requests = [(lots.randrange(count), prompt) for prompt in lots.sample(prompts, 2 * AT_ONCE)]
            rates["Rescind"].append(asyncio.run(our_rate(server, keys, requests)))
            rates["bare vLLM"].append(on_bare(bare_rate, requests, folders))
            progress({name: round(some[-1], 1) for name, some in rates.items()})

    for name, some in rates.items():
        report.add(f"{name}, after a round to warm up", median(some[1:]), "tokens/s")
    share = median(ours / theirs for ours, theirs in list(zip(*rates.values(), strict=True))[1:])
    report.add("mixed traffic, over bare vLLM's", 100 * share, "%", at_least=90, headline=True)
