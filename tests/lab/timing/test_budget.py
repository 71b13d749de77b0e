import json
import subprocess
import sys

import hotloop
from hotloop.lab.timing import budget

SLOW_START = "from hotloop.lab.timing import budget; budget._STARTED -= 7200; import hotloop.__main__"


def test_the_command_line_pays_for_its_start_up(tmp_path):
    words = ["compare", "true", "true", "--budget", "1h", "--pairs", "2", "--json"]
    done = subprocess.run([sys.executable, "-c", SLOW_START, *words], cwd=tmp_path, capture_output=True)
    assert "--budget 1h ended before" in json.loads(done.stdout)["error"]["message"]


def test_a_function_counts_from_its_call(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "_STARTED", budget._STARTED - 7200)
    assert hotloop.compare("true", "true", folder=tmp_path, git=False, budget="1h", pairs=2).verdict


def test_the_search_of_tune_at_does_not_pay_for_the_model_before_it(monkeypatch):
    monkeypatch.setattr(budget, "_STARTED", budget._STARTED - 7200)
    budget.charge_start_up()
    assert budget.command_budget(None).spent > 7200 > budget.command_budget(60).spent
