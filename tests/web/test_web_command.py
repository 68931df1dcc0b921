"""The server, the site's export and the errors of `shadowgan web`. tests/web_demo runs the built site."""

import http.client
import os
import signal
import socket
import tempfile

import pytest

from tf_shadowgan.web import site
from tf_shadowgan.web.server import serve_directory


def request_file(port, path, host="localhost"):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", path, headers={"Host": f"{host}:{port}"})
    with connection.getresponse() as response:
        result = response.status, response.headers["Content-Type"]
    connection.close()
    return result


def test_server_serves_only_its_directory_to_loopback_names(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/model.wasm").touch()
    (tmp_path / "outside.txt").touch()
    with serve_directory(tmp_path / "site", 0) as port:
        assert request_file(port, "/model.wasm") == (200, "application/wasm")
        assert request_file(port, "/../outside.txt")[0] == 404
        assert request_file(port, "/model.wasm", host="site.invalid")[0] == 403


def test_busy_port_is_reported(shadowgan):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        status, errors = shadowgan("web", "--port", listener.getsockname()[1])
    assert status == 2 and "--port" in errors[-1]


def test_sigterm_deletes_the_served_directory(shadowgan, tmp_path, monkeypatch):
    def raise_sigterm(*_):
        assert any(tmp_path.iterdir())
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL  # The default action would end the test process.
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(site, "export_site", raise_sigterm)
    assert shadowgan("web", "--port", 0)[0] == 130
    assert not any(tmp_path.iterdir())


def test_export_refuses_a_directory_with_other_files(shadowgan, tmp_path):
    (tmp_path / "index.html").write_text("unrelated")
    status, errors = shadowgan("web", "-o", tmp_path)
    assert status == 2 and str(tmp_path) in errors[-1]
    assert (tmp_path / "index.html").read_text() == "unrelated"


@pytest.mark.skipif(os.name != "posix", reason="the mock tools are shell scripts")
@pytest.mark.parametrize(
    ("node_version", "expected_status", "expected_text"),
    [(None, 2, "found: none"), ("v22.1.0", 2, "found: v22.1.0"), ("v26.0.0", 1, "`npm ci`: no network")],
)
def test_failed_build_names_its_cause_and_writes_nothing(
    shadowgan, tmp_path, monkeypatch, node_version, expected_status, expected_text
):
    scripts = {"node": f"echo {node_version}", "npm": "echo no network >&2; exit 1"} if node_version else {}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    status, errors = shadowgan("web", "-o", tmp_path / "site")
    assert status == expected_status and expected_text in errors[-1]
    assert not (tmp_path / "site").exists() and not (tmp_path / "cache").exists()
