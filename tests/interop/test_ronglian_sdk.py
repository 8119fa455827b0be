"""The official SDK against the simulator, which shows that the simulator speaks the protocol."""

import json
import time

import pytest
from ronglian_sms_sdk import SmsSDK

from conftest import eventually, free_port, listening

AWKWARD = "a+b *c* ~d 100% e&f=g \"q\" 's' /?#\\ 😀"
SID, TOKEN, APP = "ronglian0sid", "ronglian0token", "ronglian0app"


@pytest.fixture(scope="module")
def send(dev):
    port = free_port()
    dev.add(f"""
        [apps.ronglian]
        channels = ["ronglian"]

        [accounts.ronglian]
        vendor = "ronglian"
        endpoint = "http://127.0.0.1:{port}"
        credentials.account_sid = "{dev.secret(SID)}"
        credentials.auth_token = "{dev.secret(TOKEN)}"
        options.app_id = "{APP}"

        [channels.ronglian]
        account = "ronglian"

        [templates.ronglian_parcel]
        apps = ["ronglian"]
        category = "notification"
        signature = "鸿雁"
        body = "${{name}}，包裹在${{place}}。"
        channels.ronglian = {{ id = "7", order = ["place", "name"] }}
    """)
    eventually(lambda: listening(port))

    class Simulated(SmsSDK):
        url = f"http://127.0.0.1:{port}"

    def send(numbers, token=TOKEN, app=APP, template="7", values=(AWKWARD, "张三")):
        return json.loads(Simulated(SID, token, app).sendMessage(template, numbers, values))

    return send


def test_a_send_arrives_and_a_repeat_with_no_request_id_arrives_again(dev, send):
    answers = [send("15000000401,15000000402") for _ in range(2)]
    assert [answer["statusCode"] for answer in answers] == ["000000"] * 2
    assert len({answer["templateSMS"]["smsMessageSid"] for answer in answers}) == 2
    for number in ("15000000401", "15000000402"):
        assert dev.texts_to(number) == [f"【鸿雁】张三，包裹在{AWKWARD}。"] * 2


def test_a_wrong_signature_is_refused(dev, send):
    assert send("15000000403", token="wrong")["statusCode"] == "111109"
    assert dev.texts_to("15000000403") == []


def test_an_old_signature_is_refused(dev, send, monkeypatch):
    long_ago = time.localtime(time.time() - 3 * 86400)
    monkeypatch.setattr(time, "localtime", lambda *_: long_ago)
    assert send("15000000404")["statusCode"] == "111106"
    assert dev.texts_to("15000000404") == []


@pytest.mark.parametrize(
    ("change", "code"),
    [({"app": "other"}, "111181"), ({"template": "8"}, "160032"), ({"values": ["1"]}, "160052")],
)
def test_a_business_refusal_comes_with_http_200(dev, send, change, code):
    # For any other status, the SDK would give the status as the code.
    assert send("15000000405", **change)["statusCode"] == code
    assert dev.texts_to("15000000405") == []
