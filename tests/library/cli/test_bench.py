from support import run
from vitmimo.bench.timing import Figure


def test_a_speedup_is_above_1_when_we_are_better():
    assert Figure("time", 2, "s", peer=6).record()["speedup"] == 3
    assert Figure("rate", 6, "MS/s", peer=2).record()["speedup"] == 3


def test_a_line_has_its_five_fields():
    (line,) = run("bench", "start_up", "--json").lines
    assert line | {"ours": 0} == {
        "name": "command-help",
        "ours": 0,
        "peer": None,
        "unit": "s",
        "speedup": None,
    }
    assert line["ours"] > 0
