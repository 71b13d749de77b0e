import json
import signal
import socket
import subprocess
import sys

import httpx

from tests.reporting.viewer.sample import copy_basin


def test_it_serves_until_it_is_stopped(tmp_path):
    command = [sys.executable, "-m", "hotloop", "view", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=copy_basin(tmp_path), **pipes) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            assert httpx.get(url, trust_env=False, timeout=None).status_code == 200
        finally:
            process.send_signal(signal.SIGINT)
        output, errors = process.communicate()
    assert (process.returncode, output) == (130, "")
    assert "Traceback" not in errors


def test_a_busy_port_is_explained(hotloop_command, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = hotloop_command("view", tmp_path, "--port", taken.getsockname()[1])
    assert done.returncode == 2
    assert "already in use" in done.stderr
