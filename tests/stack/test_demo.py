import json
import subprocess

from rescind.receipts import keys, verifying
from tests.rig.stack import RESCIND


def test_the_demo_tells_the_whole_story_from_any_folder(tmp_path):
    told = json.loads(subprocess.check_output([RESCIND, "demo", "-o", "json"], cwd=tmp_path, timeout=900))
    assert ("47" in told["before"], "47" in told["after"], "Pier 9" in told["kept"]) == (True, False, True)
    assert told["cut"] == "content_revoked"
    assert verifying.verify(json.dumps(told["receipt"]), keys.from_pem(told["publicKey"])).receipt.outcome == "Erased"
    assert list(tmp_path.iterdir()) == []
