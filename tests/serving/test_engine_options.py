import yaml

from rescind.applications import Capacity, EngineArguments
from rescind.resources import parse
from rescind.resources.model import VllmArguments
from rescind_operator.serve_config import applications
from rescind_serving.engine.backend import engine_options
from tests.rig.cluster.control_plane import ROOT


def test_a_models_settings_reach_vllm_under_names_that_it_has():
    from vllm import AsyncEngineArgs

    model = parse(yaml.safe_load((ROOT / "deploy/examples/gpu-model.yaml").read_text()))
    options = engine_options(EngineArguments.model_validate(applications([model], Capacity(nodes=(8,)))[-1].args))
    assert options == {
        "max_model_len": 16384,
        "quantization": "fp8",
        "tensor_parallel_size": 2,
        "distributed_executor_backend": "mp",
        "gpu_memory_utilization": 0.9,
        "max_num_seqs": 128,
    }
    assert {*options, *VllmArguments.model_fields} <= AsyncEngineArgs.__dataclass_fields__.keys()
