"""The official SDK against the simulator, which shows that the simulator speaks the protocol."""

import time

import pytest
from tencentcloud.common.credential import Credential
from tencentcloud.common.exception.tencent_cloud_sdk_exception import TencentCloudSDKException
from tencentcloud.common.profile.client_profile import ClientProfile
from tencentcloud.common.profile.http_profile import HttpProfile
from tencentcloud.sms.v20210111 import models, sms_client

from conftest import eventually, free_port, listening

AWKWARD = "a+b *c* ~d 100% e&f=g \"q\" 's' /?#\\ 😀"
APP_ID = "1400000009"


@pytest.fixture(scope="module")
def port(dev):
    port = free_port()
    dev.add(f"""
        [apps.tencent_sdk]
        channels = ["tencent_sdk"]

        [accounts.tencent_sdk]
        vendor = "tencent"
        endpoint = "http://127.0.0.1:{port}"
        credentials.secret_id = "{dev.secret("tencent-id")}"
        credentials.secret_key = "{dev.secret("tencent-key")}"
        options.app_id = "{APP_ID}"
        pull = true

        [channels.tencent_sdk]
        account = "tencent_sdk"

        [templates.tencent_sdk]
        apps = ["tencent_sdk"]
        category = "notification"
        signature = "鸿雁"
        body = "${{code}} lasts ${{minutes}}"
        channels.tencent_sdk = {{ id = "900001", order = ["minutes", "code"] }}
    """)
    eventually(lambda: listening(port))
    return port


def sdk(port, secret="tencent-key"):
    loopback = HttpProfile(protocol="http", endpoint=f"127.0.0.1:{port}")
    credential = Credential("tencent-id", secret)
    return sms_client.SmsClient(credential, "ap-guangzhou", ClientProfile(httpProfile=loopback))


def notice(*numbers):
    request = models.SendSmsRequest()
    request.PhoneNumberSet, request.SmsSdkAppId = list(numbers), APP_ID
    request.SignName, request.TemplateId = "鸿雁", "900001"
    request.TemplateParamSet, request.SessionContext = ["5", AWKWARD], "order 17"
    return request


def test_a_send_arrives_and_a_repeat_arrives_again(dev, port):
    for _ in range(2):
        [row] = sdk(port).SendSms(notice("+8615100000001")).SendStatusSet
        assert (row.Code, row.Fee, row.SessionContext) == ("Ok", 1, "order 17")
    assert dev.texts_to("15100000001") == [f"【鸿雁】{AWKWARD} lasts 5"] * 2


def test_a_wrong_signature_is_refused(dev, port):
    with pytest.raises(TencentCloudSDKException) as refusal:
        sdk(port, secret="wrong").SendSms(notice("+8615100000002"))
    assert refusal.value.code == "AuthFailure.SignatureFailure"
    assert dev.texts_to("15100000002") == []


def test_a_bad_number_is_refused_in_its_own_row(dev, port):
    rows = sdk(port).SendSms(notice("+86151", "15100000003", "+8615100000003")).SendStatusSet
    assert [row.Code for row in rows] == ["InvalidParameterValue.IncorrectPhoneNumber", "Ok"]
    assert len(dev.texts_to("15100000003")) == 1


def test_a_status_is_found_by_its_number_and_lacks_the_senders_id(port):
    [sent] = sdk(port).SendSms(notice("+8615100000004")).SendStatusSet
    query = models.PullSmsSendStatusByPhoneNumberRequest()
    query.SmsSdkAppId, query.PhoneNumber = APP_ID, "+8615100000004"
    query.BeginTime, query.Offset, query.Limit = int(time.time()) - 600, 0, 100
    [row] = sdk(port).PullSmsSendStatusByPhoneNumber(query).PullSmsSendStatusSet
    assert (row.SerialNo, row.ReportStatus, row.SessionContext) == (sent.SerialNo, "SUCCESS", "")
    assert (row.CountryCode, row.SubscriberNumber) == ("86", "15100000004")


def test_the_queue_hands_a_status_out_once(port):
    request = models.PullSmsSendStatusRequest()
    request.SmsSdkAppId, request.Limit = APP_ID, 100

    def pull():
        return [row.SerialNo for row in sdk(port).PullSmsSendStatus(request).PullSmsSendStatusSet]

    # Hongyan pulls from the same queue, and may get to a status first.
    def pulled_first():
        [sent] = sdk(port).SendSms(notice("+8615100000005")).SendStatusSet
        return sent.SerialNo in pull()

    eventually(pulled_first)
    assert pull() == []
