import runpy
from pathlib import Path


def test_the_resource_reference_is_what_the_models_give():
    generator = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "resources.py"))
    assert generator["PAGE"].read_text() == generator["page"](), "run `python docs/resources.py`"
