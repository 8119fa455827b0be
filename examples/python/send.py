"""Sends a notice and waits for its event."""

import os
import sys
import uuid
from collections.abc import Callable
from typing import cast

import grpc
from google.rpc.error_details_pb2 import RetryInfo
from grpc_status import rpc_status
from hongyan.v1.event_service_pb2 import WatchEventsRequest
from hongyan.v1.event_service_pb2_grpc import EventServiceStub
from hongyan.v1.message_pb2 import MessageState
from hongyan.v1.message_service_pb2 import SendMessageRequest
from hongyan.v1.message_service_pb2_grpc import MessageServiceStub

channel = grpc.insecure_channel(os.environ["HONGYAN_ADDR"])
messages, events = MessageServiceStub(channel), EventServiceStub(channel)
key = (("authorization", f"Bearer {os.environ['HONGYAN_API_KEY']}"),)


def retrying(call: Callable[[], str]) -> str:
    for _ in range(5):
        try:
            return call()
        except grpc.RpcError as error:
            status, retry = rpc_status.from_call(cast(grpc.Call, error)), RetryInfo()
            if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED and status:
                any(detail.Unpack(retry) for detail in status.details)
                sys.exit(f"try again in {retry.retry_delay.seconds + 1} s")
            if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                raise
    sys.exit("no answer")


def send() -> str:
    return messages.SendMessage(request, metadata=key, timeout=5, wait_for_ready=True).message.id


def follow() -> str:
    for response in events.WatchEvents(watch, metadata=key, timeout=60, wait_for_ready=True):
        for event in response.events:
            if event.message.id == sent:
                return MessageState.Name(event.message.state)
        watch.cursor = response.cursor
    sys.exit("the stream ended")


# Take a cursor first, so that even the quickest delivery comes after it.
watch = WatchEventsRequest()
watch.cursor = next(events.WatchEvents(watch, metadata=key, timeout=5)).cursor
# Every try has the same request id, so at most one message is sent.
request = SendMessageRequest(request_id=str(uuid.uuid4()), to=sys.argv[1], template="order_shipped")
request.params["order_id"] = "A17"
sent = retrying(send)
print(sent, retrying(follow))
