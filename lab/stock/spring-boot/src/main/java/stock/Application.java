package stock;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.scheduling.annotation.EnableScheduling;

/** Two listeners in one group, which with the retry and dead-letter topics makes four consumers. */
@SpringBootApplication
@EnableScheduling
public class Application {
    public static void main(String[] args) {
        SpringApplication.run(Application.class, args);
    }

    /** Every tenth record fails at its first attempt, and comes again on the retry topic. */
    @RetryableTopic
    @KafkaListener(topics = "${KAFKA_TOPIC}")
    public void first(ConsumerRecord<String, String> record) {
        Journal.write(record.topic(), record.partition(), record.offset());
        if (record.topic().equals(System.getenv("KAFKA_TOPIC")) && record.offset() % 10 == 0) {
            throw new IllegalStateException("not this time");
        }
    }

    @KafkaListener(topics = "${KAFKA_SECOND_TOPIC}")
    public void second(ConsumerRecord<String, String> record) {
        Journal.write(record.topic(), record.partition(), record.offset());
    }
}
