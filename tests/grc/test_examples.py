"""Every example is compiled with grcc and run."""

import json
import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
import yaml

from gnuradio import vitmimo
from support import ROOT, VITMIMO, free_address
from support.processes import FAKE_UHD

EXAMPLES = sorted((ROOT / "grc" / "examples").glob("*.grc"))
BLOCKS = [yaml.safe_load(path.read_text()) for path in sorted((ROOT / "grc").glob("*.block.yml"))]
WATCH = [ROOT / "tests" / "support" / "watch_gui.py"]
ON_AIR = ["--frequency", "2.45e9"]


def four_by_four(graph):
    """The example with `antennas` set to 4 and the new ports wired."""
    graph["options"]["parameters"]["id"] += "_4x4"
    next(b for b in graph["blocks"] if b["name"] == "antennas")["parameters"]["value"] = "4"
    wires = [wire for wire in graph["connections"] if wire[1] == "0"]
    graph["connections"] += [[a, port, b, port] for a, _, b, _ in wires for port in "23"]
    return graph


def every_block():
    """Every block with its default parameters, and a stock block on each of its ports."""
    names = {block["id"].removeprefix("vitmimo_"): block["id"] for block in BLOCKS}
    ports = {block["id"]: block for block in BLOCKS}
    blocks, wires = [], []
    for name, identity in names.items():
        blocks.append(
            {"name": name, "id": identity, "parameters": {}, "states": {"state": "enabled"}}
        )
        for side, plain in (("inputs", "source"), ("outputs", "sink")):
            for port in ports[identity].get(side, []):
                message = port["domain"] == "message"
                for key in [port["id"]] if message else "01":
                    other = f"{name}_{plain}_{key}"
                    kind, its = {
                        (True, "source"): ("blocks_message_strobe", "strobe"),
                        (True, "sink"): ("blocks_message_debug", "store"),
                    }.get((message, plain), (f"blocks_null_{plain}", "0"))
                    blocks.append(
                        {
                            "name": other,
                            "id": kind,
                            "parameters": {},
                            "states": {"state": "enabled"},
                        }
                    )
                    wires.append(
                        [other, its, name, key] if side == "inputs" else [name, key, other, its]
                    )
    options = {
        "parameters": {"id": "every_block", "generate_options": "qt_gui"},
        "states": {"state": "enabled"},
    }
    return {
        "options": options,
        "blocks": blocks,
        "connections": wires,
        "metadata": {"file_format": 1},
    }


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    loopback = yaml.safe_load((ROOT / "grc/examples/usrp_loopback.grc").read_text())
    for name, graph in {"four": four_by_four(loopback), "every": every_block()}.items():
        (folder / f"{name}.grc").write_text(yaml.safe_dump(graph))
    command = [*VITMIMO, "grc", "--compile", "-o", folder, *EXAMPLES, *folder.glob("*.grc")]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"HOME": str(folder)}, timeout=110
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(list(folder.glob("*.py"))) == len(EXAMPLES) + 2
    return folder


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    """The environment for a window under Xvfb."""
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE
    ) as server:
        home = str(tmp_path_factory.mktemp("home"))
        yield {"DISPLAY": f":{int(server.stdout.readline())}", "XDG_CONFIG_HOME": home}
        server.terminate()


def test_every_block_is_described():
    made = {re.match(r"vitmimo\.(\w+)", block["templates"]["make"])[1] for block in BLOCKS}
    assert made == set(vitmimo.__all__) - {"exit_status"}
    assert all(len(block["documentation"]) > 60 for block in BLOCKS)


def test_every_block_is_built_from_its_description(compiled, programs, screen, tmp_path):
    """One flowgraph cannot both write and play a recording of the same name, so one is renamed."""
    code = (
        (compiled / "every_block.py")
        .read_text()
        .replace("RecordingSource('capture", "RecordingSource('old")
    )
    code = code.replace("127.0.0.1:5590", free_address()).replace("127.0.0.1:5591", free_address())
    (tmp_path / "built.py").write_text(code.replace("    tb.start()", "    print('built'); return"))
    recorder = vitmimo.RecordingSink(tmp_path / "old.sigmf-meta")
    recorder.take(np.zeros((10, 2)), {})
    assert (
        programs.start(sys.executable, "built.py", cwd=tmp_path, **screen).says("built").wait() == 0
    )


def test_the_editor_does_not_load_torch():
    code = "import sys; from gnuradio import vitmimo; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0


def test_the_headless_example(compiled, programs, pictures, tmp_path):
    def start(*arguments):
        return programs.start(
            sys.executable, compiled / "simulation_headless.py", *arguments, cwd=tmp_path
        )

    good = start()
    missing = start("--pictures", "nowhere.png")
    poor = start("--pictures", pictures, "--min-psnr-db", "60", "--out", "poor")
    assert [program.wait() for program in (good, missing, poor)] == [0, 1, 1]
    assert sorted(path.stem for path in (tmp_path / "received").iterdir()) == [
        "astronaut",
        "chelsea",
        "coffee",
    ]
    assert "nowhere.png: No such file" in "".join(missing.err)
    assert "under 60 dB" in "".join(poor.err)


def watch(programs, screen, path, *arguments, runner=(sys.executable,), **environment):
    """Run a GUI flowgraph until its window has shown two closed-loop pictures."""
    program = programs.start(
        *runner, *WATCH, path, *arguments, cwd=path.parent, **screen, **environment
    )
    assert program.wait() == 0, "".join(program.err)
    assert "Traceback" not in "".join(program.err)
    assert (
        float(json.loads(next(line for line in program.err if line[0] == "{"))["PSNR"].split()[0])
        > 25
    )
    return program


def test_the_gui_example(compiled, programs, screen, pictures):
    watch(programs, screen, compiled / "simulation_gui.py", "--pictures", pictures)


def test_the_dashboard_example(compiled, programs, screen, pictures):
    watch(
        programs,
        screen,
        compiled / "virtual_dashboard.py",
        "--pictures",
        pictures,
        "--address",
        free_address(),
    )


@pytest.mark.parametrize(("name", "antennas"), [("usrp_loopback", 2), ("usrp_loopback_4x4", 4)])
def test_both_ends_on_one_usrp(compiled, programs, screen, pictures, name, antennas):
    arguments = ["--pictures", pictures, *ON_AIR, "--tx-gain", "50", "--rx-gain", "30"]
    program = watch(
        programs,
        screen,
        compiled / f"{name}.py",
        *arguments,
        runner=FAKE_UHD,
        FAKE_UHD_ADDRESS=free_address(),
    )
    assert sum('"set_gain", 50' in line for line in program.err) == antennas


def test_the_usrp_transmitter_and_receiver(compiled, programs, screen, pictures):
    radio, shared = (
        {"FAKE_UHD_ADDRESS": free_address()},
        ["--pictures", pictures, "--feedback", free_address()],
    )
    silent = programs.start(*FAKE_UHD, compiled / "usrp_tx.py", *shared, *ON_AIR, **radio)
    sender = programs.start(
        *FAKE_UHD, compiled / "usrp_tx.py", *shared, *ON_AIR, "--tx-gain", "50", **radio
    )
    watch(
        programs,
        screen,
        compiled / "usrp_rx.py",
        *shared,
        *ON_AIR,
        "--rx-gain",
        "30",
        runner=FAKE_UHD,
        **radio,
    )
    assert sender.stop(signal.SIGTERM) == 0
    assert silent.wait() == 1
    assert "Nothing was transmitted" in silent.err[-1]


def test_the_live_video_example(compiled, programs, screen, clip):
    watch(programs, screen, compiled / "live_video.py", "--video", clip, "--width", 128)
