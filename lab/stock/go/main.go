// The argument is sarama, franz-go or kafka-go.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	brokers = strings.Split(os.Getenv("KAFKA_BROKERS"), ",")
	group   = os.Getenv("KAFKA_GROUP")
	topic   = os.Getenv("KAFKA_TOPIC")
	pod     = os.Getenv("HOSTNAME")
	journal *os.File
	worker  sync.Mutex
)

func main() {
	var err error
	journal, err = os.OpenFile(filepath.Join(os.Getenv("JOURNAL"), pod+".jsonl"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	check(err)
	running, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	map[string]func(context.Context){"sarama": withSarama, "franz-go": withFranz, "kafka-go": withKafkaGo}[os.Args[1]](running)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func handle(topic string, partition int, offset int64) {
	work, _ := time.ParseDuration(os.Getenv("KAFKA_WORK_MS") + "ms")
	worker.Lock()
	defer worker.Unlock()
	time.Sleep(work)
	const line = `{"at": %d, "pod": %q, "event": "record", "topic": %q, "partition": %d, "offset": %d}` + "\n"
	_, err := fmt.Fprintf(journal, line, time.Now().UnixMilli(), pod, topic, partition, offset)
	check(err)
}

type handler struct{}

func (handler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (handler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (handler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for {
		select {
		case message, open := <-claim.Messages():
			if !open {
				return nil
			}
			handle(message.Topic, int(message.Partition), message.Offset)
			session.MarkMessage(message, "")
		case <-session.Context().Done():
			return nil
		}
	}
}

func withSarama(running context.Context) {
	config := sarama.NewConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	client, err := sarama.NewConsumerGroup(brokers, group, config)
	check(err)
	for running.Err() == nil {
		if err := client.Consume(running, []string{topic}, handler{}); running.Err() == nil {
			check(err)
		}
	}
	check(client.Close())
}

func withFranz(running context.Context) {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic))
	check(err)
	defer client.Close()
	for running.Err() == nil {
		fetches := client.PollRecords(running, 10)
		fetches.EachError(func(_ string, _ int32, err error) { log.Print(err) })
		fetches.EachRecord(func(record *kgo.Record) { handle(record.Topic, int(record.Partition), record.Offset) })
	}
	check(client.CommitUncommittedOffsets(context.Background()))
}

func withKafkaGo(running context.Context) {
	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: brokers, GroupID: group, Topic: topic})
	for running.Err() == nil {
		message, err := reader.FetchMessage(running)
		if err == nil {
			handle(message.Topic, message.Partition, message.Offset)
			err = reader.CommitMessages(context.Background(), message)
		}
		if err != nil {
			log.Print(err)
		}
	}
	check(reader.Close())
}
