"""What the README tells a new user to do."""

import json
import os
import re
import signal
import subprocess

import pytest

from conftest import BINARIES, LOCAL, Dev, eventually, started


def grpcurl(env, *arguments, body=None):
    command = ["grpcurl", "-plaintext", "-H", f"authorization: Bearer {env['HONGYAN_API_KEY']}"]
    if body is not None:
        command += ["-d", json.dumps(body)]
    command += [env["HONGYAN_ADDR"], *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def hongyan(env, *arguments):
    command = [BINARIES / "hongyan", *arguments, "--json"]
    return json.loads(subprocess.run(command, env=env, capture_output=True, check=True).stdout)


def test_dev_delivers_a_code_and_refuses_a_second(dev):
    assert re.search(r"QUEUED.*DELIVERED.*PHONE_COOLDOWN.*again in \d+ s", dev.output, re.DOTALL)


def test_the_commands_that_dev_suggests_work(dev):
    commands = dev.output.split("Ctrl-C here to stop.")[1]
    done = subprocess.run(["bash", "-ec", commands], capture_output=True, text=True, check=True)
    assert "您的验证码是482913" in done.stdout
    assert "MESSAGE_STATE_QUEUED" in done.stdout


def test_dev_keeps_its_keys_and_messages_even_when_it_is_killed(dev):
    sent = hongyan(dev.env, "send", "13700137000", "order_shipped", "order_id=1", "--wait")
    key = dev.env["HONGYAN_API_KEY"]
    dev.process.kill()
    dev.process.wait()
    dev.start()
    assert dev.env["HONGYAN_API_KEY"] == key
    assert hongyan(dev.env, "get", sent["id"])["state"] == "MESSAGE_STATE_DELIVERED"


@pytest.mark.parametrize("way", ["dev", "cluster"])
def test_grpcurl_sends_and_follows_a_code_through_reflection(way, request):
    env = request.getfixturevalue(way).env
    service = "hongyan.v1.MessageService"
    assert "stored durably before the answer" in grpcurl(env, "describe", service)

    send = {"to": "13600136000", "template": "login_code", "params": {"code": "1"}}
    accepted = grpcurl(env, f"{service}/SendMessage", body={**send, "request_id": "first"})
    get = {"id": json.loads(accepted)["message"]["id"]}
    eventually(lambda: "STATE_DELIVERED" in grpcurl(env, f"{service}/GetMessage", body=get))

    refused = grpcurl(env, f"{service}/SendMessage", body={**send, "request_id": "second"})
    assert "ResourceExhausted" in refused
    assert '"reason": "PHONE_COOLDOWN"' in refused
    assert '"retryDelay"' in refused


def test_up_starts_only_what_is_not_running_and_down_keeps_the_data(cluster):
    sent = hongyan(cluster.env, "send", "13700137000", "order_shipped", "order_id=1", "--wait")
    for name in ("gateway-1", "postgres"):
        os.kill(int((cluster.folder / "pids" / f"{name}.pid").read_text()), signal.SIGKILL)
    assert re.findall(r"Starting (\S+)", cluster.up()) == ["postgres", "gateway-1"]

    cluster.run("down")
    assert not list((cluster.folder / "pids").iterdir())
    assert len(re.findall("Starting", cluster.up())) == 10
    assert hongyan(cluster.env, "get", sent["id"])["state"] == "MESSAGE_STATE_DELIVERED"


def test_the_archive_works_away_from_the_checkout(tmp_path):
    archive = subprocess.check_output([LOCAL / "dist.sh", BINARIES, tmp_path], text=True).strip()
    subprocess.run(["tar", "-xf", archive, "--strip-components=1"], cwd=tmp_path, check=True)
    with started(Dev(tmp_path, tmp_path / "bin/hongyan")) as dev:
        assert "DELIVERED" in dev.output
        assert "No changes." in dev.hongyan(
            "apply", "--dry-run", "-f", tmp_path / "examples/catalog.toml"
        )
    assert (tmp_path / "proto/hongyan/v1/message_service.proto").exists()
    assert (tmp_path / "deploy/helm/hongyan/alerts.yml").read_text().startswith("groups:")
    complete = "source completions/hongyan.bash; COMP_WORDS=(hongyan doc); COMP_CWORD=1; _hongyan hongyan doc hongyan; echo $COMPREPLY"
    assert subprocess.check_output(["bash", "-c", complete], cwd=tmp_path, text=True) == "doctor\n"
