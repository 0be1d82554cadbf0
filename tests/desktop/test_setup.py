"""The installer with real venv and pip, on a tiny wheel. tests/install runs it on the real packages."""

import subprocess
import sys
import threading
from base64 import b64encode
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from zipfile import ZipFile

import pytest
from qgis.core import QgsNetworkAccessManager, QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtNetwork import QNetworkProxy

from jointgap.jointgap_plugin import environment, installer


@pytest.fixture(autouse=True)
def private(tmp_path, monkeypatch):
    folder = tmp_path / "profile 한글" / "jointgap" / "environment"
    monkeypatch.delenv("JOINTGAP_PYTHON", raising=False)
    for module in (environment, installer):
        monkeypatch.setattr(module, "private_folder", lambda: folder)
    return folder


@pytest.fixture
def wheels(tmp_path):
    folder = tmp_path / "wheels" / "tiny"
    folder.mkdir(parents=True)
    with ZipFile(folder / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    return folder


def imports_tiny(python):
    subprocess.run([python, "-I", "-c", "import tiny"], check=True)


def install(wheels, check=imports_tiny, feedback=None, name="tiny"):
    return installer.install(installer.base_python(), [name], wheels, check, feedback or QgsProcessingFeedback())


@contextmanager
def serve(folder):
    """A server on loopback that is its own proxy. Yields its port and the headers of the requests."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            requests.append(self.headers)
            return super().translate_path(path.removeprefix(f"http://127.0.0.1:{server.server_port}"))

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port, requests
        finally:
            server.shutdown()


def test_offline_install_is_found_and_leaves_qgis_alone(wheels, private):
    python = install(wheels)
    assert python == environment.find_python() == private / "bin" / "python"
    imports_tiny(python)
    assert subprocess.run([sys.executable, "-c", "import tiny"], capture_output=True).returncode


def test_a_failed_or_canceled_install_keeps_the_old_environment(wheels, private):
    private.mkdir(parents=True)
    (private / "old").touch()

    def wrong(python):
        raise QgsProcessingException("wrong gaps")

    class Impatient(QgsProcessingFeedback):
        def pushConsoleInfo(self, line):
            self.cancel()

    for arguments, cause in (
        ({"check": wrong}, "wrong gaps"),
        ({"name": "absent"}, "absent.*Put wheels"),
        ({"feedback": Impatient()}, "Canceled"),
    ):
        with pytest.raises(QgsProcessingException, match=cause):
            install(wheels, **arguments)
        assert sorted(private.parent.rglob("*")) == [private, private / "old"]


def test_pip_goes_through_the_proxy_of_qgis(wheels, monkeypatch):
    network = QgsNetworkAccessManager.instance()
    with serve(wheels.parent) as (port, requests):
        monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{port}/")
        for name in ("PIP_FIND_LINKS", "PIP_EXTRA_INDEX_URL", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        proxy = QNetworkProxy(QNetworkProxy.ProxyType.HttpProxy, "127.0.0.1", port, "ana", "p@ss:/%41")
        network.setFallbackProxyAndExcludes(proxy, [], [])
        try:
            install(None)
        finally:
            network.setFallbackProxyAndExcludes(QNetworkProxy(), [], [])
    assert {request["Proxy-Authorization"] for request in requests} == {f"Basic {b64encode(b'ana:p@ss:/%41').decode()}"}


def test_a_python_without_ensurepip_gets_pip_by_download(tmp_path, monkeypatch):
    stripped = tmp_path / "python"
    stripped.write_text("#!/bin/sh\necho No module named ensurepip\nexit 1\n")
    stripped.chmod(0o755)
    (tmp_path / "served.pyz").write_bytes(b"pip")
    with serve(tmp_path) as (port, _):
        monkeypatch.setattr(installer, "PIP_URL", f"http://127.0.0.1:{port}/served.pyz")
        (archive,) = installer._pip(stripped, None, tmp_path, QgsProcessingFeedback())
    assert Path(archive).read_bytes() == b"pip"
    with pytest.raises(QgsProcessingException, match="python3-venv"):
        installer._pip(stripped, tmp_path, tmp_path, QgsProcessingFeedback())


def test_a_file_that_is_no_python_is_refused(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(QgsProcessingException, match=r"notes\.txt cannot be started"):
        installer.install(tmp_path / "notes.txt", [], None, imports_tiny, QgsProcessingFeedback())


def test_the_variable_goes_first_and_a_wrong_one_is_not_passed_over(monkeypatch, private):
    monkeypatch.setenv("JOINTGAP_PYTHON", "/bin/sh")
    assert environment.find_python() == Path("/bin/sh")
    monkeypatch.setenv("JOINTGAP_PYTHON", str(private))
    with pytest.raises(QgsProcessingException, match="no Python at"):
        environment.find_python()


def test_the_python_of_qgis_serves_only_if_its_packages_are_new_enough(monkeypatch):
    assert environment.find_python().samefile(sys.executable)
    monkeypatch.setattr(environment, "requirements", lambda group: ["shapely>=10.0"])
    with pytest.raises(QgsProcessingException, match="Plugins > JointGap > Set up"):
        environment.find_python()


def test_windows_layout(monkeypatch):
    monkeypatch.setattr(sys, "exec_prefix", "C:/OSGeo4W/apps/Python312")
    assert installer.base_python("win32") == Path("C:/OSGeo4W/apps/Python312/python.exe")
    assert environment.python_in(Path("env"), "win32") == Path("env/Scripts/python.exe")


def test_a_macos_bundle_builds_on_another_python(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "exec_prefix", "/Applications/QGIS.app/Contents/MacOS")
    monkeypatch.setattr(installer, "MACOS_FOLDERS", str(tmp_path))
    with pytest.raises(QgsProcessingException, match=r"python\.org"):
        installer.base_python("darwin")
    (tmp_path / "python3").touch(0o755)
    assert installer.base_python("darwin") == tmp_path / "python3"
