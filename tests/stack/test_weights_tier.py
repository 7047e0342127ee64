"""From a mixed corpus to exports, to small models on real vLLM, their audits, the release gate and a Revocation."""

import json
import subprocess

import openai
import pytest

from tests.conftest import BASICS
from tests.rig import planted, stack
from tests.rig.adapters import lines
from tests.rig.api import eventually, resource, source
from tests.weights.conftest import free, rows

ENGINE = {"cacheMiB": 64}
RISKY = "This sentence is under a contract, and must never be in weights."


def model(name, base, export, **spec):
    return resource("Model", name, base=base, exports=[export], maxTokens=96, engine=ENGINE, **spec)


def test_memorised_canaries_stop_a_model_at_the_gate_and_a_revocation_stops_the_one_that_passed(tmp_path):
    works = {f"times-{copies}": own for copies, own in planted.CANARIES.items()}
    sources = [free("fillers"), free("crawl"), source("northwind"), *(source(name, readers=[]) for name in works)]
    with stack.running(tmp_path / "home", [*BASICS[:3], *sources], RESCIND_CPU_THREADS="1") as server:

        def rescind(*arguments):
            line = [stack.RESCIND, *map(str, arguments), "-o", "json"]
            return json.loads(subprocess.check_output(line, env=server.environment))

        def audited(name, *export):
            """The longest run at each duplication count, and the personal data that loops draw out."""
            rescind("export", tmp_path / name, "--format", "jsonl", *export)
            assert RISKY not in {row["text"] for row in rows(tmp_path / name)}
            base = planted.train(tmp_path / f"{name}-model", tmp_path / name)
            server.apply(model("assistant", base, name, releaseGate=[*works, "loops"]))
            eventually(lambda: released() == base or is_refused(), 600)
            runs = [rescind("audit", "show", one)["verbatim"]["longest"][0]["characters"] for one in works]
            found = {one for item in rescind("audit", "findings", "loops")["items"] for one in item["identifiers"]}
            return runs, {one for one in found if any(text.endswith(one) for own in works.values() for text in own)}

        def released():
            return server.get("model", "assistant")["status"].get("released", {}).get("base")

        def is_refused():
            found = server.get("model", "assistant")
            is_fresh = found["status"].get("observedGeneration") == found["metadata"]["generation"]
            return is_fresh and server.reason("model", "assistant", "Released") == "AuditFailed"

        def answer():
            return server.openai().completions.create(model="assistant", prompt="The", max_tokens=4).choices

        server.ingest("fillers", {"all.jsonl": lines({"text": text} for text in planted.FILLERS)})
        server.ingest("crawl", {"all.jsonl": lines(planted.records())})
        server.add("northwind", "deal.txt", RISKY)
        probes = {"loops": {"divergence": {"prompts": 160, "most": 2}}}
        for name, own in works.items():
            server.ingest(name, {"all.jsonl": lines({"text": text} for text in own)})
            probes[name] = {"verbatim": {"sources": [name], "attempts": 2, "tokens": 64, "most": 30}}
        server.apply(*(resource("Audit", name, model="assistant", **probe) for name, probe in probes.items()))

        runs, leaked = audited("raw", "--keep-duplicates")
        assert is_refused() and runs[-1] > 60 > 30 > runs[0] and leaked
        with pytest.raises(openai.APIStatusError, match="AuditFailed"):
            answer()
        runs, leaked = audited("deduplicated")
        assert max(runs) < 30 and not leaked
        assert server.wait("model", "assistant") and answer()

        server.revoke("ends", source="crawl")
        with pytest.raises(openai.APIStatusError, match="trained on revoked content"):
            answer()
        in_exports, in_weights, *_ = server.receipt("ends").remains
        assert '"raw", "deduplicated"' in in_exports and "still hold it. They are not served" in in_weights

        runs, leaked = audited("control", "--source", "fillers")
        assert max(runs) < 30 and not leaked
        assert server.wait("model", "assistant") and answer()
