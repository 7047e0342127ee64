import io
import json
import pkgutil
import shutil

import pytest
import safetensors.torch
import torch
import transformers

from rescind import limits
from rescind.errors import Invalid
from rescind.formats import File, read
from rescind.ledger import builds
from rescind.values import now
from rescind_cli.waiting import condition
from rescind_serving.lora.converting import convert
from tests.rig.adapters import adapter, own_source, peft_logprobs, save_peft, settled
from tests.rig.api import eventually

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"


@pytest.fixture
def model(tiny):
    return transformers.AutoModelForCausalLM.from_pretrained(tiny)


@pytest.fixture
def brought(model, tmp_path):
    return save_peft(model, tmp_path / "brought")


def converted(folder, base):
    return convert((folder / CONFIG).read_bytes(), (folder / WEIGHTS).read_bytes(), base, 16)


def fails(site, name, reason):
    eventually(lambda: site.reason("adapter", name) == reason)
    return condition(site.get("adapter", name), "Ready")["message"]


@pytest.mark.parametrize(
    "config", [{}, {"use_rslora": True}, {"rank_pattern": {"q_proj": 7}, "alpha_pattern": {"v_proj": 20}}]
)
def test_stored_weights_act_as_pefts_do(model, tiny, tmp_path, config):
    given = save_peft(model, tmp_path / "given", spread=1, **config)
    (given / CONFIG).write_bytes(b"\xef\xbb\xbf" + (text := (given / CONFIG).read_bytes()))
    stored = converted(given, tiny)
    (given / CONFIG).write_bytes(text)
    ours = save_peft(model, tmp_path / "ours", r=stored.rank, lora_alpha=stored.rank)
    other = peft_logprobs(model, ours, [1, 2, 3], [4, 5])
    (ours / WEIGHTS).write_bytes(stored.weights)
    expected = pytest.approx(peft_logprobs(model, given, [1, 2, 3], [4, 5]), abs=1e-4)
    assert peft_logprobs(model, ours, [1, 2, 3], [4, 5]) == expected != other


@pytest.mark.parametrize(
    ("config", "change", "cause"),
    [
        ({"use_dora": True}, None, "sets use_dora"),
        ({"init_lora_weights": "pissa", "bias": "all"}, None, "sets bias, init_lora_weights"),
        ({"peft_type": "IA3"}, None, "sets peft_type"),
        ({"r": 0}, None, "no usable r"),
        ({"lora_alpha": "many"}, None, "no usable r"),
        ({"r": 8}, None, "do not fit"),
        ({"lora_alpha": 1e30}, None, "too large"),
        ({}, lambda name, one: {name: one * torch.nan}, "not numbers"),
        ({}, lambda name, one: {name: one.long()}, "not floating-point"),
        ({}, lambda name, one: {name: one[:, :-1].clone()}, "do not fit"),
        ({}, lambda name, one: {}, "lacks lora_A or lora_B"),
        ({}, lambda name, one: {name.replace("layers.0", "layers.9"): one}, "belongs to no linear layer"),
    ],
)
def test_what_cannot_be_served_is_refused_with_its_cause(brought, tiny, config, change, cause):
    (brought / CONFIG).write_text(json.dumps(json.loads((brought / CONFIG).read_text()) | config))
    if change:
        tensors = safetensors.torch.load((brought / WEIGHTS).read_bytes())
        tensors |= change(*tensors.popitem())
        safetensors.torch.save_file(tensors, brought / WEIGHTS)
    with pytest.raises(Invalid, match=cause):
        converted(brought, tiny)


def test_a_bad_folder_is_named_in_the_status_and_the_last_weights_go_on(site, brought, model, tmp_path, monkeypatch):
    site.apply(adapter("own", "notes", uri=brought))
    first = settled(site, "own")
    cut, pickled = (shutil.copytree(brought, tmp_path / name) for name in ("cut", "pickled"))
    (cut / WEIGHTS).write_bytes((cut / WEIGHTS).read_bytes()[:-9])
    (pickled / WEIGHTS).rename(pickled / "adapter_model.bin")
    site.apply(
        adapter("own", "notes", uri=cut),
        adapter("pickled", "notes", uri=pickled),
        adapter("wide", "notes", uri=save_peft(model, tmp_path / "wide", r=32)),
    )
    assert "last weights are served" in fails(site, "own", "Corrupt")
    assert site.get("adapter", "own")["status"]["digest"] == first["digest"]
    assert "Save it as safetensors" in fails(site, "pickled", "NotFound")
    assert "Its rank is 32" in fails(site, "wide", "RankTooHigh")
    monkeypatch.setattr(limits, "ADAPTER_BYTES", 100)
    site.apply(adapter("large", "notes", uri=brought))
    fails(site, "large", "TooLarge")


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_any_revocation_in_its_sources_retires_it_and_keeps_it_from_coming_back(site, brought, rescind):
    site.add("notes", "a.txt", "About her.", ["ada"])
    site.add("open", "b.txt", "About him.", ["bo"])
    site.apply(adapter("own", "notes", uri=brought))
    settled(site, "own")
    assert "acme" in rescind("get", "adapters")
    site.revoke("elsewhere", subject="bo")
    assert "imported adapters" in str(site.receipt("elsewhere").not_checked)
    assert site.reason("adapter", "own") == "Ready"

    assert "would be retired: own" in rescind(
        "revoke", "--subject", "ada", "--name", "forget", "--immediate", "--yes", "--wait"
    )
    assert "since it was imported" in site.receipt("forget").adapters[0].method
    fails(site, "own", "Retired")
    assert not site.call(site.platform.vault.files())
    site.apply(adapter("again", "notes", uri=brought), adapter("newer", "notes", uri=brought, dataAsOf=str(now())))
    assert "dataAsOf" in fails(site, "again", "ContentRevoked")
    settled(site, "newer")


@pytest.mark.parametrize("version", [{}, {"version": "2"}])
def test_taking_a_source_off_the_list_takes_nothing_out_of_the_weights(site, brought, version):
    site.apply(own_source("other"), adapter("own", "notes", "other", uri=brought))
    settled(site, "own")
    site.apply(adapter("own", "notes", uri=brought, **version))
    site.wait("adapter", "own")
    site.revoke("ends", source="other")
    fails(site, "own", "Retired")


def test_a_source_that_is_declared_late_counts_at_once_and_for_good(site, brought):
    site.apply(own_source("other"), adapter("own", "notes", uri=brought))
    settled(site, "own")
    site.revoke("ends", until="Blocked", immediate=False, source="other")
    site.apply(adapter("own", "notes", "other", uri=brought))
    site.apply(adapter("own", "notes", uri=brought))
    assert 'Source "other"' in fails(site, "own", "ContentRevoked")
    assert "digest" not in site.get("adapter", "own")["status"]
    site.revoke("ends", source="other")
    assert not site.call(site.platform.vault.files())


@pytest.mark.parametrize("step", ["rescind.adapters.importing._read", "rescind.adapters.router.build"])
@pytest.mark.parametrize("immediate", [False, True])
def test_a_revocation_during_an_import_keeps_it_from_being_published(site, brought, monkeypatch, step, immediate):
    real = pkgutil.resolve_name(step)

    def interrupted(*arguments):
        until = "Ready" if immediate and step.endswith("_read") else "Blocked"  # a slow address holds up no erasure
        site.revoke("forget", until, immediate, subject="ada")
        return real(*arguments)

    monkeypatch.setattr(step, interrupted)
    site.add("notes", "a.txt", "About her.", ["ada"])
    site.apply(adapter("own", "notes", uri=brought))
    fails(site, "own", "ContentRevoked")
    assert not site.run(builds.get, "own").kept
    site.revoke("forget", subject="ada")
    assert not site.call(site.platform.vault.files())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '{"messages": [{"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}]}'),
        ("a.jsonl", '{"conversations": [{"from": "human", "value": "Q"}, {"from": "gpt", "value": "A"}]}'),
        ("a.jsonl", '{"instruction": "Q", "input": "", "output": "A"}'),
        ("a.csv", "Question;Answer;Subjects\r\nQ;A;\r\n"),
        (
            "a.jsonl",
            '{"prompt": [{"role": "user", "content": "Q"}], "completion": [{"role": "assistant", "content": "A"}]}',
        ),
    ],
)
def test_chat_records_are_read_in_their_common_forms(name, text):
    (record,) = read(File(name, io.BytesIO(text.encode())))
    assert record.turns == (("user", "Q"), ("assistant", "A"))


def test_turns_in_another_form_stay_in_the_text_whole():
    line = b'{"topic": "Refund", "messages": [{"role": "customer", "text": "Where is it?", "name": "Ada"}]}'
    (record,) = read(File("a.jsonl", io.BytesIO(line)))
    assert not record.turns and all(part in record.pages[0] for part in ("Refund", "Where is it?", "Ada"))
