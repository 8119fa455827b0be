"""Twilio's library against the simulator, which shows that the simulator speaks the protocol."""

import json
import os
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl
from urllib.request import urlopen

import pytest
from twilio.base.exceptions import TwilioRestException
from twilio.request_validator import RequestValidator
from twilio.rest import Client

from conftest import eventually, free_port, listening

AWKWARD = "你好 a+b *c* ~d 100% e&f=g \"q\" 's' /?#\\ 😀"
SID, TOKEN = "AC00000000000000000000000000000001", "test-token"
KEY = ("SK00000000000000000000000000000004", "test-key-secret")
SENDER = "+12025550100"

# Either would make the library rewrite the simulator's address.
for name in ("TWILIO_EDGE", "TWILIO_REGION"):
    os.environ.pop(name, None)


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        fields = dict(parse_qsl(body, keep_blank_values=True))
        url = self.server.url + self.path
        self.server.calls.append((url, fields, self.headers["X-Twilio-Signature"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"<Response/>")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def hooks():
    with ThreadingHTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.url, server.calls = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def sdk(dev, hooks):
    port = free_port()
    dev.add(f"""
        [accounts.twilio]
        vendor = "twilio"
        endpoint = "http://127.0.0.1:{port}"
        credentials.account_sid = "{dev.secret(SID)}"
        credentials.auth_token = "{dev.secret(TOKEN)}"
        credentials.api_key_sid = "{dev.secret(KEY[0])}"
        credentials.api_key_secret = "{dev.secret(KEY[1])}"
        webhook_secret = "{dev.secret("hook")}"
        webhook_url = "{hooks.url}"

        [channels.twilio]
        account = "twilio"
        sender = "{SENDER}"

        [templates.twilio_hello]
        apps = []
        category = "notification"
        signature = "Hongyan"
        body = "Hello"
        channels.twilio = {{}}
    """)
    eventually(lambda: listening(port))

    def messages(user=SID, password=TOKEN):
        client = Client(user, password, SID)
        client.api.base_url = f"http://127.0.0.1:{port}"
        return client.messages

    return messages


def test_a_send_arrives_and_a_repeat_arrives_again(dev, sdk):
    for messages in (sdk(), sdk(*KEY)):
        sent = messages.create(to="+12025550101", from_=SENDER, body=AWKWARD, validity_period=300)
        assert (sent.status, sent.body) == ("queued", AWKWARD)
    assert dev.texts_to("+12025550101") == [AWKWARD] * 2


@pytest.mark.parametrize("login", [(SID, "wrong"), (KEY[0], TOKEN)])
def test_a_wrong_key_is_refused(dev, sdk, login):
    with pytest.raises(TwilioRestException) as refusal:
        sdk(*login).create(to="+12025550102", from_=SENDER, body="Hello")
    assert (refusal.value.status, refusal.value.code) == (401, 20003)
    assert dev.texts_to("+12025550102") == []


def test_messages_are_fetched_and_listed_page_by_page(sdk):
    sent = [sdk().create(to="+12025550103", from_=SENDER, body=text) for text in "abc"]
    fetched = sdk()(sent[0].sid).fetch()
    assert (fetched.status, fetched.body) == ("delivered", "a")
    assert abs(datetime.now(UTC) - fetched.date_created) < timedelta(minutes=5)
    assert [it.body for it in sdk().list(to="+12025550103", page_size=2)] == ["c", "b", "a"]


def test_the_validator_accepts_status_callbacks(sdk, hooks):
    url = f"{hooks.url}/status?m=id%2B2&a=1"
    sdk().create(to="+12025550104", from_=SENDER, body="Hello", status_callback=f"{url}#rc=3")

    def calls():
        return [call for call in hooks.calls if call[0] == url]

    eventually(lambda: len(calls()) == 2)
    assert {fields["MessageStatus"] for _, fields, _ in calls()} == {"sent", "delivered"}
    for call in calls():
        assert RequestValidator(TOKEN).validate(*call)
        assert not RequestValidator("wrong").validate(*call)


@pytest.mark.usefixtures("sdk")
def test_the_validator_accepts_a_reply(dev, hooks):
    reply = {"channel": "twilio", "from": "+12025550105", "text": AWKWARD}
    urlopen(f"{dev.env['HONGYAN_SIM_URL']}/replies", json.dumps(reply).encode()).close()
    [call] = eventually(lambda: [call for call in hooks.calls if call[0].endswith("/replies")])
    assert (call[1]["From"], call[1]["Body"]) == ("+12025550105", AWKWARD)
    assert RequestValidator(TOKEN).validate(*call)
