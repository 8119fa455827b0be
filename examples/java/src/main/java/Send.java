import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.protobuf.Any;
import com.google.rpc.RetryInfo;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;
import io.grpc.stub.MetadataUtils;
import io.hongyan.v1.Event;
import io.hongyan.v1.EventServiceGrpc;
import io.hongyan.v1.Message;
import io.hongyan.v1.MessageServiceGrpc;
import io.hongyan.v1.SendMessageRequest;
import io.hongyan.v1.WatchEventsRequest;
import java.util.UUID;
import java.util.function.Supplier;

/** Sends a notice and waits for its event. */
public class Send {
  public static void main(String[] args) throws Exception {
    var key = new Metadata();
    key.put(
        Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER),
        "Bearer " + System.getenv("HONGYAN_API_KEY"));
    var channel =
        ManagedChannelBuilder.forTarget(System.getenv("HONGYAN_ADDR"))
            .usePlaintext()
            .intercept(MetadataUtils.newAttachHeadersInterceptor(key))
            .build();
    var messages = MessageServiceGrpc.newBlockingStub(channel);
    var events = EventServiceGrpc.newBlockingStub(channel);

    // Take a cursor first, so that even the quickest delivery comes after it.
    var watch = WatchEventsRequest.newBuilder();
    var first = retrying(() -> events.withDeadlineAfter(5, SECONDS).watchEvents(watch.build()).next());
    watch.setCursor(first.getCursor());

    // Every try has the same request id, so at most one message is sent.
    var request =
        SendMessageRequest.newBuilder()
            .setRequestId(UUID.randomUUID().toString())
            .setTo(args[0])
            .setTemplate("order_shipped")
            .putParams("order_id", "A17")
            .build();
    var sent = retrying(() -> messages.withDeadlineAfter(5, SECONDS).sendMessage(request)).getMessage();

    Supplier<Message> follow =
        () -> {
          var stream = events.withDeadlineAfter(60, SECONDS).watchEvents(watch.build());
          while (true) {
            var response = stream.next();
            for (Event event : response.getEventsList()) {
              if (event.getMessage().getId().equals(sent.getId())) {
                return event.getMessage();
              }
            }
            watch.setCursor(response.getCursor());
          }
        };
    System.out.println(sent.getId() + " " + retrying(follow).getState());
    channel.shutdownNow();
  }

  static <T> T retrying(Supplier<T> call) throws Exception {
    for (int tries = 1; ; tries++) {
      try {
        return call.get();
      } catch (StatusRuntimeException error) {
        Code code = error.getStatus().getCode();
        if (code == Code.RESOURCE_EXHAUSTED) {
          for (Any detail : StatusProto.fromThrowable(error).getDetailsList()) {
            if (detail.is(RetryInfo.class)) {
              long wait = detail.unpack(RetryInfo.class).getRetryDelay().getSeconds() + 1;
              System.err.println("try again in " + wait + " s");
              System.exit(1);
            }
          }
        }
        if (tries == 5 || (code != Code.UNAVAILABLE && code != Code.DEADLINE_EXCEEDED)) {
          throw error;
        }
        SECONDS.sleep(tries);
      }
    }
  }
}
