package stock;

import java.net.InetAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import org.apache.kafka.connect.cli.ConnectDistributed;

/** Starts a distributed worker of Kafka Connect, and gives it a file sink with four tasks. KAFKA_GROUP is connect-NAME. */
public final class App {
    private static final String WORKER = """
            bootstrap.servers=%1$s
            group.id=%2$s-workers
            config.storage.topic=%2$s-config
            offset.storage.topic=%2$s-offsets
            status.storage.topic=%2$s-status
            config.storage.replication.factor=1
            offset.storage.replication.factor=1
            status.storage.replication.factor=1
            offset.storage.partitions=1
            status.storage.partitions=1
            offset.flush.interval.ms=2000
            scheduled.rebalance.max.delay.ms=0
            key.converter=org.apache.kafka.connect.storage.StringConverter
            value.converter=org.apache.kafka.connect.storage.StringConverter
            plugin.discovery=service_load
            rest.advertised.host.name=%3$s
            """;
    /** Each line of the file reads Struct{value=…,partition=…,offset=…}. */
    private static final String SINK = """
            {"connector.class": "FileStreamSink", "tasks.max": "4", "topics": "%s", "file": "%s/sink",
             "transforms": "wrap,place",
             "transforms.wrap.type": "org.apache.kafka.connect.transforms.HoistField$Value", "transforms.wrap.field": "value",
             "transforms.place.type": "org.apache.kafka.connect.transforms.InsertField$Value",
             "transforms.place.partition.field": "partition", "transforms.place.offset.field": "offset"}
            """;

    private App() {}

    public static void main(String[] arguments) throws Exception {
        var group = System.getenv("KAFKA_GROUP");
        var host = System.getenv("JOURNAL") == null ? "127.0.0.1" : InetAddress.getLocalHost().getHostAddress();
        var file = Files.writeString(Files.createTempFile("worker", ".properties"), WORKER.formatted(System.getenv("KAFKA_BROKERS"), group, host));
        var registration = new Thread(() -> addSink(group.replaceFirst("connect-", "")));
        registration.setDaemon(true);
        registration.start();
        ConnectDistributed.main(new String[] {file.toString()});
    }

    /** As a user would with curl, once. */
    private static void addSink(String name) {
        var sink = SINK.formatted(System.getenv("KAFKA_TOPIC"), System.getenv("JOURNAL"));
        var request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:8083/connectors"))
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString("{\"name\": \"%s\", \"config\": %s}".formatted(name, sink)));
        var client = HttpClient.newHttpClient();
        while (true) {
            try {
                Thread.sleep(1000);
                var answer = client.send(request.build(), HttpResponse.BodyHandlers.ofString());
                if (answer.statusCode() == 201 || answer.body().contains("already exists")) {
                    return;
                }
            } catch (Exception notYet) {
                System.err.println("the worker does not answer yet: " + notYet);
            }
        }
    }
}
