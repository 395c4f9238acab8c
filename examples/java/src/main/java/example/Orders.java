package example;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.config.provider.FileConfigProvider;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

public class Orders {
    private static final Logger log = LoggerFactory.getLogger(Orders.class);

    /** Each variable is set only if the ConsumerGroup declares its field. */
    private static final Map<String, String> VARIABLE_OF_SETTING = Map.of(
            "bootstrap.servers", "EVENKEEL_BOOTSTRAP_SERVERS",
            "group.id", "EVENKEEL_GROUP_ID",
            "client.id", "EVENKEEL_CLIENT_ID",
            "partition.assignment.strategy", "EVENKEEL_ASSIGNOR_CLASS",
            "auto.offset.reset", "EVENKEEL_AUTO_OFFSET_RESET",
            "session.timeout.ms", "EVENKEEL_SESSION_TIMEOUT_MS");

    public static void main(String[] args) {
        // This blocks until the pod is given its seat, so do any slow start-up before it.
        var consumer = new KafkaConsumer<>(settings(), new StringDeserializer(), new StringDeserializer());

        var closed = new CompletableFuture<Void>();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            consumer.wakeup();
            closed.join();
        }));

        // Closing commits, and a static member stays in the group for its successor.
        try (consumer) {
            consumer.subscribe(List.of(System.getenv("EVENKEEL_TOPICS").split(",")));
            while (true) {
                for (var order : consumer.poll(Duration.ofSeconds(1))) {
                    log.info("handled topic={} partition={} offset={}", order.topic(), order.partition(), order.offset());
                }
            }
        } catch (WakeupException stopped) {
            log.info("closed");
        } finally {
            closed.complete(null);
        }
    }

    private static Properties settings() {
        var settings = new Properties();
        VARIABLE_OF_SETTING.forEach((setting, variable) -> {
            if (System.getenv(variable) != null) {
                settings.put(setting, System.getenv(variable));
            }
        });
        settings.put("config.providers", "file");
        settings.put("config.providers.file.class", FileConfigProvider.class.getName());
        settings.put("group.instance.id", "${file:" + System.getenv("EVENKEEL_INSTANCE_PROPERTIES_FILE") + ":id}");
        return settings;
    }
}
