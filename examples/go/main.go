// Sends a notice and waits for its event.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "hongyan/v1"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("give a mobile number")
	}
	conn, err := grpc.NewClient(os.Getenv("HONGYAN_ADDR"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	messages, events := pb.NewMessageServiceClient(conn), pb.NewEventServiceClient(conn)

	// Take a cursor first, so that even the quickest delivery comes after it.
	watch := &pb.WatchEventsRequest{}
	retrying(5*time.Second, func(ctx context.Context) error {
		stream, err := events.WatchEvents(ctx, watch)
		if err != nil {
			return err
		}
		first, err := stream.Recv()
		watch.Cursor = first.GetCursor()
		return err
	})

	// Every try has the same request id, so at most one message is sent.
	request := &pb.SendMessageRequest{
		RequestId: rand.Text(),
		To:        os.Args[1],
		Template:  "order_shipped",
		Params:    map[string]string{"order_id": "A17"},
	}
	var id string
	retrying(5*time.Second, func(ctx context.Context) error {
		response, err := messages.SendMessage(ctx, request)
		id = response.GetMessage().GetId()
		return err
	})

	retrying(time.Minute, func(ctx context.Context) error {
		stream, err := events.WatchEvents(ctx, watch)
		if err != nil {
			return err
		}
		for {
			response, err := stream.Recv()
			if err != nil {
				return err
			}
			for _, event := range response.Events {
				if event.GetMessage().GetId() == id {
					fmt.Println(id, event.GetMessage().State)
					return nil
				}
			}
			watch.Cursor = response.Cursor
		}
	})
}

// retrying gives each try the key and a deadline, and exits if the call cannot succeed.
func retrying(deadline time.Duration, call func(context.Context) error) {
	keyed := metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+os.Getenv("HONGYAN_API_KEY"))
	for try := 1; ; try++ {
		ctx, cancel := context.WithTimeout(keyed, deadline)
		outcome := status.Convert(call(ctx))
		cancel()
		switch code := outcome.Code(); {
		case code == codes.OK:
			return
		case (code == codes.Unavailable || code == codes.DeadlineExceeded) && try < 5:
			time.Sleep(time.Duration(try) * time.Second)
			continue
		case code == codes.ResourceExhausted:
			for _, detail := range outcome.Details() {
				if retry, ok := detail.(*errdetails.RetryInfo); ok {
					log.Fatalf("try again in %d s", retry.RetryDelay.Seconds+1)
				}
			}
		}
		log.Fatal(outcome.Err())
	}
}
