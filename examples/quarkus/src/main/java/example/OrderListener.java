package example;

import io.quarkus.logging.Log;
import jakarta.enterprise.context.ApplicationScoped;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.eclipse.microprofile.reactive.messaging.Incoming;

@ApplicationScoped
public class OrderListener {
    @Incoming("orders")
    public void handle(ConsumerRecord<String, String> order) {
        Log.infof("handled topic=%s partition=%d offset=%d", order.topic(), order.partition(), order.offset());
    }
}
