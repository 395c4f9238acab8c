import java.time.Duration;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Repartitioned;

/** Members that are no plain consumers. Arguments: share, classic or streams; the brokers; the group; two topics. */
public final class LabOtherGroups {
    private LabOtherGroups() {}

    public static void main(String[] arguments) {
        var settings = new Properties();
        settings.put("bootstrap.servers", arguments[1]);
        var topics = List.of(arguments[3], arguments[4]);
        if (arguments[0].equals("share")) {
            settings.put("group.id", arguments[2]);
            try (var consumer = new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
                consumer.subscribe(topics);
                while (true) {
                    consumer.poll(Duration.ofSeconds(1));
                }
            }
        }
        settings.put("application.id", arguments[2]);
        settings.put("group.protocol", arguments[0]);
        settings.put("num.stream.threads", "2");
        settings.put("state.dir", System.getenv("LAB_STATE") + "/streams");
        settings.put("default.key.serde", Serdes.StringSerde.class);
        settings.put("default.value.serde", Serdes.StringSerde.class);
        // Two subtopologies: one reads both topics, and one has three tasks.
        var builder = new StreamsBuilder();
        builder.stream(topics).repartition(Repartitioned.numberOfPartitions(3)).foreach((key, value) -> {});
        new KafkaStreams(builder.build(), settings).start();
    }
}
