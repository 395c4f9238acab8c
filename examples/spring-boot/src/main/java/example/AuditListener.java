package example;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.stereotype.Component;

/** A second listener, in a group of its own. It runs only when AUDIT_GROUP is set. */
@Component
@ConditionalOnProperty("audit.group")
class AuditListener {
    private static final Logger log = LoggerFactory.getLogger(AuditListener.class);

    @KafkaListener(topics = "#{'${orders.topics}'.split(',')}", groupId = "${audit.group}")
    void audit(ConsumerRecord<String, String> order) {
        log.info("audited topic={} partition={} offset={}", order.topic(), order.partition(), order.offset());
    }
}
