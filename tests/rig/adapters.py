"""Training data, a base model that trains in moments, PEFT adapters as users bring them, and a look inside ours."""

import json

from rescind.ledger import builds
from tests.rig import stack
from tests.rig.api import PATIENCE, eventually, resource, source

OWNED = {"license": "LicenseRef-Owned", "acquisition": {"basis": "Owned"}}


def own_source(name, tenant="acme", **spec):
    return source(name, **{**OWNED, "tenant": tenant, **spec})


def adapter(name, *sources, tenant="acme", model="tuned", uri=None, **spec):
    origin = {"import": {"uri": str(uri), **spec}} if uri else {"training": spec}
    return resource("Adapter", name, tenant=tenant, model=model, sources=list(sources), **origin)


def lines(records):
    return "\n".join(map(json.dumps, records))


def tiny_base(folder):
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(stack.BASE)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.3, **sizes)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_peft(model, folder, seed=0, spread=0.05, **config):
    """Random weights, saved by PEFT itself. The model is left as it was."""
    import peft
    import torch

    torch.manual_seed(seed)
    config = {"r": 4, "lora_alpha": 6, "target_modules": ["q_proj", "v_proj"], "task_type": "CAUSAL_LM", **config}
    adapted = peft.get_peft_model(model, peft.LoraConfig(**config))
    for name, parameter in adapted.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=spread)
    adapted.save_pretrained(folder)
    adapted.unload()
    return folder


def peft_logprobs(model, folder, prompt, following):
    """Of the tokens that follow or, with None, of the likeliest next one."""
    import peft
    import torch

    adapted = peft.PeftModel.from_pretrained(model, folder)
    with torch.no_grad():
        logits = adapted(torch.tensor([[*prompt, *(following or ())]])).logits[0, len(prompt) - 1 :]
    adapted.unload()
    following = following or [logits[0].argmax()]
    return logits.log_softmax(-1)[range(len(following)), following].tolist()


async def unsealed(platform, name):
    """The router, then each shard's weights."""
    build = (await platform.ledger.run(builds.get, name)).latest
    return [await platform.vault.get(name, part) for part in (build.id, *build.shards)]


def settled(api, name, other_than=None, seconds=PATIENCE):
    """Its status, once it is Ready with a digest that is not this one."""

    def look():
        found = api.wait("adapter", name, seconds=seconds)["status"]
        return found["digest"] != other_than and found

    return eventually(look, seconds)
