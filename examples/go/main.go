// A consumer that takes its seat through Evenkeel's Warm handover.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	instanceID, err := awaitInstanceID()
	if err != nil {
		return err
	}
	// Caught only from here on, so that SIGTERM still ends a pod that waits for its seat.
	running, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	client, err := kgo.NewClient(
		kgo.SeedBrokers(strings.Split(os.Getenv("EVENKEEL_BOOTSTRAP_SERVERS"), ",")...),
		kgo.ConsumerGroup(os.Getenv("EVENKEEL_GROUP_ID")),
		kgo.ConsumeTopics(strings.Split(os.Getenv("EVENKEEL_TOPICS"), ",")...),
		kgo.ClientID(os.Getenv("EVENKEEL_CLIENT_ID")),
		kgo.InstanceID(instanceID),
	)
	if err != nil {
		return err
	}
	// With an instance id, the client stays in the group for its successor.
	defer client.Close()

	for running.Err() == nil {
		fetches := client.PollFetches(running)
		fetches.EachError(func(topic string, partition int32, err error) {
			if running.Err() == nil {
				log.Printf("cannot read partition %d of %q: %v", partition, topic, err)
			}
		})
		fetches.EachRecord(func(order *kgo.Record) {
			log.Printf("handled topic=%s partition=%d offset=%d", order.Topic, order.Partition, order.Offset)
		})
	}

	// Automatic commits trail by one poll, which the successor would handle again.
	closing, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return client.CommitUncommittedOffsets(closing)
}

// awaitInstanceID blocks until the pod is given its seat, so do any slow start-up before it.
func awaitInstanceID() (string, error) {
	for {
		id, err := os.ReadFile(os.Getenv("EVENKEEL_INSTANCE_ID_FILE"))
		if err != nil || len(id) > 0 {
			return string(id), err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
