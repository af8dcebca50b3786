import signal
import subprocess
import sys

import pytest
import torch
from hypothesis import HealthCheck, settings

from support import crop
from support.processes import Programs
from support.radios import Bench, build, loopback_only
from vitmimo.media.pictures import write_picture
from vitmimo.media.video import VideoWriter
from vitmimo.schemes import load_codec, load_model, released_model

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
torch.set_num_threads(1)
# A shell starts a background job with Ctrl-C ignored, and the tests' programs would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def default():
    return load_model()


@pytest.fixture(scope="session")
def linear():
    return load_model("linear")


@pytest.fixture(scope="session")
def whole_tiles():
    """The core of release 0.1.0, which has tile classes and no trees."""
    return released_model(0x17B32162)


@pytest.fixture(scope="session")
def fine_core():
    """The core of the newest waveform, with fitted tables."""
    return load_codec("linear").eval()


@pytest.fixture
def pictures(tmp_path):
    """A folder of three small pictures: a.png, b.png and c.png."""
    for index, stem in enumerate("abc"):
        write_picture(tmp_path / "pictures", stem, crop(96, 128, index))
    return tmp_path / "pictures"


@pytest.fixture(autouse=True)
def _no_real_radios(monkeypatch):
    """A radio's block would broadcast on the network, so no test can import one by accident."""
    for name in ("gnuradio.uhd", "gnuradio.soapy"):
        monkeypatch.setitem(sys.modules, name, None)


@pytest.fixture
def programs():
    """Starts programs, and kills those that are left when the test ends."""
    started = Programs()
    yield started
    for program in started:
        program.stop(signal.SIGKILL)


@pytest.fixture(scope="session")
def screen(tmp_path_factory):
    """The environment for a window under Xvfb."""
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE
    ) as server:
        home = str(tmp_path_factory.mktemp("home"))
        yield {"DISPLAY": f":{int(server.stdout.readline())}", "XDG_CONFIG_HOME": home}
        server.terminate()


@pytest.fixture(scope="session")
def namespace():
    with loopback_only() as enter:
        yield enter


@pytest.fixture(scope="session")
def uhd_module(namespace, tmp_path_factory):
    return build("uhd", tmp_path_factory.mktemp("uhd"))


@pytest.fixture(scope="session")
def soapy_module(namespace, tmp_path_factory):
    return build("soapy", tmp_path_factory.mktemp("soapy"))


@pytest.fixture
def usrp(programs, namespace, uhd_module):
    """A bench of virtual USRPs."""
    quiet = {"UHD_LOG_CONSOLE_LEVEL": "error"}
    return Bench(programs, namespace, "usrp", "type=virtual", UHD_MODULE_PATH=uhd_module, **quiet)


@pytest.fixture
def soapy(programs, namespace, soapy_module):
    """A bench of virtual SoapySDR radios."""
    return Bench(programs, namespace, "soapy", "driver=virtual", SOAPY_SDR_PLUGIN_PATH=soapy_module)


@pytest.fixture
def clip(tmp_path):
    """A video of 30 frames, at 50 a second."""
    writer = VideoWriter(tmp_path, "clip", 50, (48, 64))
    for index in range(30):
        writer.write(crop(48, 64, index))
    writer.close()
    return writer.path
