"""The official SDK against the simulator, which shows that the simulator speaks the protocol."""

import json
from base64 import b64encode
from datetime import UTC, datetime
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urlencode
from urllib.request import Request, urlopen

import pytest
from huaweicloudsdkcore.exceptions.exceptions import ClientRequestException
from huaweicloudsdkcore.http.http_config import HttpConfig
from huaweicloudsdksmsapi import v1
from huaweicloudsdksmsapi.v1.smsapi_credentials import SMSApiCredentials

from conftest import eventually, free_port, listening

AWKWARD = "a+b *c* ~d 100% e&f=g \"q\" 's' /?#\\ 😀"
SENDER = "8800000000009"


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.pushes.append((self.path, dict(parse_qsl(body.decode()))))
        self.send_response(200)
        self.end_headers()


# It outlasts this module, or the simulator would hold other pushes up to retry a late one.
@pytest.fixture(scope="session")
def webhook():
    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.url, server.pushes = f"http://127.0.0.1:{server.server_port}", []
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def endpoint(dev, webhook):
    port = free_port()
    dev.add(f"""
        [apps.huawei_sdk]
        channels = ["huawei_sdk"]

        [accounts.huawei_sdk]
        vendor = "huawei"
        endpoint = "http://127.0.0.1:{port}"
        credentials.app_key = "{dev.secret("huawei-key")}"
        credentials.app_secret = "{dev.secret("huawei-secret")}"
        webhook_url = "{webhook.url}"
        webhook_secret = "{dev.secret("huawei-webhook-secret")}"

        [channels.huawei_sdk]
        account = "huawei_sdk"
        sender = "{SENDER}"

        [templates.huawei_sdk]
        apps = ["huawei_sdk"]
        category = "notification"
        signature = "鸿雁"
        body = "${{code}} lasts ${{minutes}}"
        channels.huawei_sdk = {{ id = "a901", order = ["minutes", "code"] }}
    """)
    eventually(lambda: listening(port))
    return f"http://127.0.0.1:{port}"


def sdk(endpoint, secret="huawei-secret"):
    # A region would add the real host as a fallback, and with no user agent the SDK writes a file.
    return (
        v1.SMSApiClient.new_builder()
        .with_credentials(SMSApiCredentials("huawei-key", secret))
        .with_endpoints([endpoint])
        .with_http_config(HttpConfig(user_agent="interop"))
        .build()
    )


def notice(number, values=("5", AWKWARD), **more):
    body = v1.BatchSendSmsRequestBody(
        _from=SENDER, to=number, template_id="a901", template_paras=json.dumps(values), **more
    )
    return v1.BatchSendSmsRequest(body=body)


def test_a_send_arrives_and_a_repeat_arrives_again(dev, endpoint):
    for _ in range(2):
        answer = sdk(endpoint).batch_send_sms(notice("+8615200000001", extend="order 17"))
        assert (answer.code, [row.status for row in answer.result]) == ("000000", ["000000"])
    assert dev.texts_to("15200000001") == [f"【鸿雁】{AWKWARD} lasts 5"] * 2


def test_a_wrong_signature_is_refused(dev, endpoint):
    with pytest.raises(ClientRequestException) as refusal:
        sdk(endpoint, secret="wrong").batch_send_sms(notice("+8615200000002"))
    assert refusal.value.status_code == 401
    assert "E000101" in refusal.value.error_msg
    assert dev.texts_to("15200000002") == []


def test_an_empty_value_is_refused_in_the_numbers_row(dev, endpoint):
    answer = sdk(endpoint).batch_send_sms(notice("+8615200000003", values=["5", ""]))
    assert (answer.code, [row.status for row in answer.result]) == ("E000510", ["E200028"])
    assert dev.texts_to("15200000003") == []


def test_differing_texts_go_in_one_signed_json_body(dev, endpoint):
    codes = {"15200000004": "111", "15200000005": "222"}
    contents = [
        v1.SmsContent(to=[number], template_id="a901", template_paras=["5", code])
        for number, code in codes.items()
    ]
    body = v1.BatchSendDiffSmsRequestBody(_from=SENDER, sms_content=contents)
    assert sdk(endpoint).batch_send_diff_sms(v1.BatchSendDiffSmsRequest(body=body)).code == "000000"
    for number, code in codes.items():
        assert dev.texts_to(number) == [f"【鸿雁】{code} lasts 5"]


def test_each_segment_has_a_receipt_at_the_requests_callback(endpoint, webhook):
    url = f"{webhook.url}/own"
    request = notice("+8615200000006", ["5", "长" * 80], extend="17", status_callback=url)
    [row] = sdk(endpoint).batch_send_sms(request).result

    def receipts():
        return [fields for path, fields in webhook.pushes if path == "/own"]

    eventually(lambda: len(receipts()) == row.total)
    assert sorted((it["sequence"], it["smsMsgId"], it["extend"]) for it in receipts()) == [
        ("1", row.sms_msg_id, "17"),
        ("2", row.sms_msg_id, "17"),
    ]


def test_the_older_scheme_that_the_sdk_lacks_is_checked_too(dev, endpoint):
    def send(secret):
        created = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        digest = b64encode(sha256(f"n1{created}{secret}".encode()).hexdigest().encode()).decode()
        token = f'Username="huawei-key",PasswordDigest="{digest}",Nonce="n1",Created="{created}"'
        headers = {
            "Authorization": 'WSSE realm="SDP",profile="UsernameToken",type="Appkey"',
            "X-WSSE": f"UsernameToken {token}",
        }
        form = {"from": SENDER, "to": "15200000007", "templateId": "a901"}
        body = urlencode({**form, "templateParas": '["5","333"]'}).encode()
        urlopen(Request(f"{endpoint}/sms/batchSendSms/v1", body, headers)).close()

    with pytest.raises(HTTPError, match="401"):
        send("wrong")
    send("huawei-secret")
    assert dev.texts_to("15200000007") == ["【鸿雁】333 lasts 5"]
