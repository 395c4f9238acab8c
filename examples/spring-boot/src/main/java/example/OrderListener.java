package example;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.stereotype.Component;

@Component
class OrderListener {
    private static final Logger log = LoggerFactory.getLogger(OrderListener.class);

    @KafkaListener(topics = "#{'${orders.topics}'.split(',')}")
    void handle(ConsumerRecord<String, String> order) {
        log.info("handled topic={} partition={} offset={}", order.topic(), order.partition(), order.offset());
    }
}
