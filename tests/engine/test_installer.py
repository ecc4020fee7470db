"""The real pip, on small wheels made here."""

import base64
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from vestigia.engine import python
from vestigia.engine.bundles import RUNTIME, TRAINING, Bundle, activate, folder_of, folders_of, runtime_bundle
from vestigia.engine.errors import CancelledError, InstallError
from vestigia.engine.installer import install, remove

TROWEL = Bundle(TRAINING, {"trowel": "trowel"}, 1)


def write_wheel(folder, name, version="1.0", needs=(), code=""):
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        wheel.writestr(f"{name}/__init__.py", code)
        wheel.writestr(f"{name}-{version}.dist-info/METADATA", about + "".join(f"Requires-Dist: {n}\n" for n in needs))
        wheel.writestr(
            f"{name}-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        )
        wheel.writestr(f"{name}-{version}.dist-info/RECORD", "")


@pytest.fixture
def wheels(tmp_path):
    (tmp_path / "my wheels").mkdir()
    write_wheel(tmp_path / "my wheels", "numpy", "99.0")
    write_wheel(tmp_path / "my wheels", "sieve")
    return tmp_path / "my wheels"


@pytest.fixture
def home(tmp_path):
    return tmp_path / "مجلد packages"


def held(home, slot=TRAINING):
    return {path.name for path in folder_of(home, slot).iterdir()}


def test_it_adds_what_is_missing_and_never_a_second_numpy(wheels, home):
    write_wheel(wheels, "trowel", "1.0", ["numpy", "sieve", "scipy"], "import sieve, numpy")
    write_wheel(wheels, "trowel", "2.0", ["numpy>=99"])
    install(TROWEL, home, wheels)
    assert held(home) == {"trowel", "trowel-1.0.dist-info", "sieve", "sieve-1.0.dist-info", "installed.txt"}
    assert np.__version__ != "99.0" and f"python3.{sys.version_info.minor}" in str(folder_of(home, TRAINING))


@pytest.mark.parametrize(
    ("code", "message"), [(None, "No matching distribution"), ("raise ImportError('libcudart')", "libcudart")]
)
def test_a_failed_install_leaves_the_earlier_one_and_nothing_else(wheels, home, code, message):
    install(Bundle(TRAINING, {"sieve": "sieve"}, 1), home, wheels)
    before = list(folders_of(home).iterdir())
    if code:
        write_wheel(wheels, "trowel", code=code)
    with pytest.raises(InstallError, match=f"Nothing was installed: .*{message}"):
        install(TROWEL, home, wheels)
    assert list(folders_of(home).iterdir()) == before


def test_cancel_retry_replace_and_remove(wheels, home):
    write_wheel(wheels, "trowel")
    said = []
    with pytest.raises(CancelledError):
        install(TROWEL, home, wheels, say=said.append, is_cancelled=lambda: bool(said))
    assert list(folders_of(home).iterdir()) == []
    for _ in range(2):
        install(TROWEL, home, wheels)
    assert len(list(folders_of(home).iterdir())) == 1
    remove(home, TRAINING)
    assert list(folders_of(home).iterdir()) == []


def test_a_half_made_folder_does_not_count(home):
    (folders_of(home) / "runtime-1" / "onnxruntime").mkdir(parents=True)
    before = sys.path.copy()
    activate(home)
    assert folder_of(home, RUNTIME) is None and sys.path == before


def test_it_goes_through_the_proxy_and_never_shows_its_password(home):
    seen = []

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):  # noqa: N802
            seen.append((self.path, self.headers["Proxy-Authorization"]))
            self.send_error(404)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        index, address = f"http://127.0.0.1:{server.server_port}/simple", f"127.0.0.1:{server.server_port}"
        variables = {"PIP_CONFIG_FILE": "/dev/null", "PIP_INDEX_URL": index, "PIP_EXTRA_INDEX_URL": index}
        variables |= {"http_proxy": f"http://ada:s3cret@{address}", "no_proxy": "", "NO_PROXY": ""}
        with pytest.raises(InstallError) as error:
            install(TROWEL, home, proxy=variables)
        server.shutdown()
    assert seen[0] == (f"{index}/trowel/", f"Basic {base64.b64encode(b'ada:s3cret').decode()}")
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize(("cuda", "wanted"), [(None, "onnxruntime>=1.16"), (12, "<1.27"), (13, "cudnn]>=1.27")])
def test_the_build_fits_the_driver(home, cuda, wanted):
    assert [each.endswith(wanted) for each in runtime_bundle(home, cuda).requirements.values()] == [True]


@pytest.mark.parametrize(
    ("executable", "prefix", "wanted"),
    [
        ("OSGeo4W/bin/qgis-bin.exe", "OSGeo4W/apps/Python312", "OSGeo4W/apps/Python312/python.exe"),
        ("QGIS.app/Contents/MacOS/QGIS", "QGIS.app/Contents/MacOS", "QGIS.app/Contents/MacOS/bin/python3"),
        ("QGIS.app/Contents/MacOS/QGIS", "QGIS.app/Contents/Frameworks", "QGIS.app/Contents/MacOS/python"),
    ],
    ids=["Windows", "macOS 3.34", "macOS 4"],
)
def test_python_is_found_in_each_installers_layout(tmp_path, monkeypatch, executable, prefix, wanted):
    for name in (executable, wanted, "OSGeo4W/bin/python.exe"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(0o755)
    monkeypatch.setattr(sys, "executable", str(tmp_path / executable))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / prefix))
    assert python.python_program() == tmp_path / wanted
