"""The official SDK against the simulator, which shows that the simulator speaks the protocol."""

import json
from datetime import datetime, timedelta, timezone

import pytest
from alibabacloud_dysmsapi20170525 import client, models
from alibabacloud_tea_openapi.exceptions import ClientException
from alibabacloud_tea_openapi.utils_models import Config

AWKWARD = "a+b *c* ~d 100% e&f=g \"q\" 's' /?#\\ 😀"
SCHEMES = pytest.mark.parametrize("scheme", [None, "v2"])


def sdk(dev, scheme=None, secret="primary-key-secret"):
    config = Config(
        access_key_id="primary-key-id",
        access_key_secret=secret,
        endpoint=dev.env["HONGYAN_SIM_URL"].removeprefix("http://"),
        protocol="http",
        signature_algorithm=scheme,
    )
    return client.Client(config)


def notice(number, template="SMS_100000002"):
    return models.SendSmsRequest(
        phone_numbers=number,
        sign_name="鸿雁",
        template_code=template,
        template_param=json.dumps({"order_id": AWKWARD}),
        out_id="order 17",
    )


@SCHEMES
def test_a_send_arrives_and_a_repeat_arrives_again(dev, scheme):
    number = "15000000002" if scheme else "15000000001"
    for _ in range(2):
        assert sdk(dev, scheme).send_sms(notice(number)).body.code == "OK"
    assert dev.texts_to(number) == [f"【鸿雁】您的订单{AWKWARD}已发货，请留意查收。"] * 2


@SCHEMES
def test_a_wrong_signature_is_refused(dev, scheme):
    with pytest.raises(ClientException) as refusal:
        sdk(dev, scheme, secret="wrong").send_sms(notice("15000000003"))
    assert refusal.value.code == "SignatureDoesNotMatch"
    assert dev.texts_to("15000000003") == []


def test_a_business_refusal_comes_with_http_200(dev):
    answer = sdk(dev).send_sms(notice("15000000004", template="SMS_0"))
    assert (answer.status_code, answer.body.code) == (200, "isv.SMS_TEMPLATE_ILLEGAL")


def test_a_batch_is_sent_and_found_by_a_query(dev):
    batch = models.SendBatchSmsRequest(
        phone_number_json=json.dumps(["15000000005", "15000000006"]),
        sign_name_json=json.dumps(["鸿雁"] * 2),
        template_code="SMS_100000001",
        template_param_json=json.dumps([{"code": "111"}, {"code": "222"}]),
        out_id="batch 1",
    )
    assert sdk(dev).send_batch_sms(batch).body.code == "OK"

    now = datetime.now(timezone(timedelta(hours=8)))
    rows = []
    for day in (now - timedelta(days=1), now):
        query = models.QuerySendDetailsRequest(
            phone_number="15000000006", send_date=f"{day:%Y%m%d}", page_size=50, current_page=1
        )
        details = sdk(dev).query_send_details(query).body.sms_send_detail_dtos
        rows += details.sms_send_detail_dto
    assert [(row.send_status, row.out_id, "222" in row.content) for row in rows] == [
        (3, "batch 1", True)
    ]
