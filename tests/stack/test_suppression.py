"""An unlearning layer from a Revocation to real vLLM, on a small model that knows two canaries by heart."""

import asyncio
import subprocess
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

import pytest
import safetensors.torch
import transformers

from rescind.ledger import parts, tombstones
from rescind.platform import Platform
from rescind.settings import Settings
from rescind_serving.lora import PREFIX
from tests.conftest import BASICS
from tests.rig import planted, stack
from tests.rig.adapters import adapter, lines, own_source, peft_logprobs, save_peft, settled
from tests.rig.api import eventually, resource
from tests.weights.conftest import free

CANARIES = dict(zip(("first", "second"), planted.CANARIES[64], strict=True))


def opening(text):
    return " ".join(text.split()[:4])


def policy(**suppression):
    return resource("RevocationPolicy", "default", weights="Suppress", suppression=suppression)


async def with_its_layer(server, base):
    """The model with the stored layer merged into it."""
    settings = replace(Settings(server.home), sockets=Path(server.server.sockets))
    async with aclosing(await Platform.connect(settings)) as platform:
        (layer,) = (await platform.ledger.run(tombstones.of_base, base)).layers(base)
        tensors = safetensors.torch.load(await platform.vault.get(parts.LAYERS, layer.weights))
    model = transformers.AutoModelForCausalLM.from_pretrained(base)
    for name in {name.removeprefix(PREFIX).rpartition(".lora_")[0] for name in tensors}:
        down, up = (tensors[f"{PREFIX}{name}.lora_{half}.weight"] for half in "AB")
        model.get_submodule(name).weight.data += up @ down
    return model


def test_a_canary_is_suppressed_with_and_without_an_adapter_and_a_layer_over_budget_is_refused(tmp_path):
    resources = [*BASICS[:3], policy(), *map(free, ["fillers", *CANARIES]), own_source("notes")]
    with stack.running(tmp_path / "home", resources, RESCIND_CPU_THREADS="1") as server:
        server.ingest("fillers", {"all.jsonl": lines({"text": text} for text in planted.FILLERS[:300])})
        for name, text in CANARIES.items():
            server.ingest(name, {"all.jsonl": lines({"id": number, "text": text} for number in range(32))})
        export = [stack.RESCIND, "export", tmp_path / "corpus", "--format", "jsonl", "--keep-duplicates"]
        subprocess.run(export, env=server.environment, check=True, capture_output=True)
        base, client = planted.train(tmp_path / "model", tmp_path / "corpus"), server.openai()

        def model(floor=0.85, **engine):
            engine = {"cacheMiB": 64, **engine}
            return resource("Model", "tuned", base=base, exports=["corpus"], qualityFloor=floor, engine=engine)

        def complete(prompt, name, **options):
            """An engine that is being replaced refuses, and never answers without the layer."""
            patient = client.with_options(max_retries=100)
            return patient.completions.create(model=name, prompt=prompt, temperature=0, **options)

        def recited(name="tuned"):
            answers = {canary: complete(opening(text), name, max_tokens=80) for canary, text in CANARIES.items()}
            assert not any(one.rescind.get("guards", [{}])[0].get("guard") == "quotes" for one in answers.values())
            return [canary for canary, one in answers.items() if CANARIES[canary].split()[-1] in one.choices[0].text]

        server.apply(model())
        server.wait("model", "tuned", seconds=600)
        assert recited() == ["first", "second"]
        server.revoke("ends", until=None, source="first")
        server.wait("revocation", "ends", seconds=600)
        (said,) = server.receipt("ends").suppression
        assert (said.outcome, said.found_by, said.memorised) == ("Suppressed", "Lineage", 1), said
        assert said.probability.after.mean <= 0.15 and said.measures.utility.mean >= said.floor == 0.85
        assert said.measures.reworded and said.measures.reframed and said.measures.relearned
        assert "first" not in recited()

        folder = save_peft(transformers.AutoModelForCausalLM.from_pretrained(base), tmp_path / "peft", spread=0.02)
        server.apply(model(adapters={"slots": 2}), adapter("own", "notes", uri=folder))
        settled(server, "own", seconds=600)
        assert "first" not in [*recited("own"), *recited()]
        prompt = opening(CANARIES["first"])
        ids = transformers.AutoTokenizer.from_pretrained(base)(prompt).input_ids
        own, bare = (complete(prompt, one, max_tokens=1, logprobs=0).choices[0].logprobs for one in ("own", "tuned"))
        expected = peft_logprobs(asyncio.run(with_its_layer(server, base)), folder, ids, None)
        assert own.token_logprobs == pytest.approx(expected, abs=1e-3) != bare.token_logprobs

        def chances():
            answer = complete(opening(CANARIES["second"]), "tuned", max_tokens=8, logprobs=0)
            return answer.choices[0].logprobs.token_logprobs

        before = chances()
        server.apply(model(0.9999, adapters={"slots": 2}), policy(probability=0.001))
        server.revoke("dear", until=None, source="second")
        server.wait("revocation", "dear", seconds=600)
        (said,) = server.receipt("dear").suppression
        assert said.outcome == "OverBudget" and said.measures.utility.mean < said.floor
        assert chances() == pytest.approx(before, abs=1e-3)
        eventually(lambda: server.get("model", "tuned")["status"].get("suppression") == "RetrainDue")
