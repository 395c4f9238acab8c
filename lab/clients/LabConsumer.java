import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A test consumer on the Java client that journals what it handles. lab/README.md lists its variables. */
final class LabConsumer implements ConsumerRebalanceListener {
    private static final String POD = variable("EVENKEEL_CLIENT_ID", variable("HOSTNAME", "java"));
    private static final boolean CLASSIC = variable("EVENKEEL_GROUP_PROTOCOL", "classic").equals("classic");
    private static final CountDownLatch STOPPING = new CountDownLatch(1);
    private static final long START_UP_MILLIS = drawStartUpMillis();
    private static final String ID_FILE = isOn("LAB_IGNORE_ID") ? null : variable("EVENKEEL_INSTANCE_ID_FILE", null);
    private static final Map<String, String> ASSIGNOR_CLASSES = Map.of(
            "range", "org.apache.kafka.clients.consumer.RangeAssignor",
            "roundrobin", "org.apache.kafka.clients.consumer.RoundRobinAssignor",
            "sticky", "org.apache.kafka.clients.consumer.StickyAssignor",
            "cooperative-sticky", "org.apache.kafka.clients.consumer.CooperativeStickyAssignor");

    private final String suffix;
    private final FileOutputStream journal;
    private String instance;

    private LabConsumer(String suffix) throws IOException {
        String id = ID_FILE != null || isOn("LAB_IGNORE_ID") ? null : variable("EVENKEEL_INSTANCE_ID", null);
        String directory = variable("LAB_JOURNAL", null);
        this.suffix = suffix;
        this.instance = id == null ? null : id + suffix;
        this.journal = directory == null ? null : new FileOutputStream(directory + "/" + POD + ".jsonl", true);
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "warn");
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        crashIfAsked();
        int count = Integer.parseInt(variable("EVENKEEL_MEMBERS_PER_POD", "1"));
        List<Thread> members = new ArrayList<>();
        for (int number = 0; number < count; number++) {
            members.add(uninterrupted(new LabConsumer(count > 1 ? "-" + number : "")::run));
        }
        Runtime.getRuntime().addShutdownHook(uninterrupted(() -> {
            STOPPING.countDown();
            for (Thread member : members) {
                member.join();
            }
            // Left alone, a JVM reports SIGTERM as status 143.
            Runtime.getRuntime().halt(0);
        }));
        members.forEach(Thread::start);
        if (variable("LAB_HTTP_PORT", null) != null) {
            uninterrupted(LabConsumer::answerProbes).start();
        }
        while (true) {
            Thread.sleep(100);
            crashIfAsked();
        }
    }

    private void run() throws InterruptedException {
        write("started", null, null, null);
        if (!STOPPING.await(START_UP_MILLIS, TimeUnit.MILLISECONDS) && ID_FILE != null) {
            String id = awaitId();
            instance = id == null ? null : id + suffix;
        }
        if (STOPPING.getCount() == 0 || isOn("LAB_NEVER_JOIN")) {
            STOPPING.await();
        } else if (variable("EVENKEEL_GROUP_PROTOCOL", "classic").equals("share")) {
            share();
        } else {
            consume();
        }
        write("exited", null, null, null);
    }

    /** Null if told to stop first. Nothing interrupts the read of a pipe, so it has a thread that can be left behind. */
    private static String awaitId() {
        var answer = new CompletableFuture<String>();
        uninterrupted(() -> {
            String id;
            do {
                id = readId();
            } while (id.isEmpty() && !STOPPING.await(100, TimeUnit.MILLISECONDS));
            answer.complete(id.isEmpty() ? null : id);
        }).start();
        uninterrupted(() -> {
            STOPPING.await();
            answer.complete(null);
        }).start();
        return answer.join();
    }

    private static void answerProbes() throws InterruptedException {
        if (STOPPING.await(START_UP_MILLIS, TimeUnit.MILLISECONDS)) {
            return;
        }
        try (var listener = new ServerSocket(Integer.parseInt(variable("LAB_HTTP_PORT", null)))) {
            // A thread that is blocked in accept() would hold up the JVM's exit.
            listener.setSoTimeout(100);
            while (STOPPING.getCount() > 0) {
                try (Socket connection = listener.accept()) {
                    var request = new BufferedReader(new InputStreamReader(connection.getInputStream()));
                    request.lines().anyMatch(String::isEmpty);
                    connection.getOutputStream().write("HTTP/1.0 200 OK\r\n\r\n".getBytes(StandardCharsets.UTF_8));
                } catch (IOException | UncheckedIOException noProbe) {
                    continue;
                }
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static String readId() {
        // Files.readString takes a pipe's first byte on its own, so two threads on one pipe could split the id.
        try (var reader = Files.newBufferedReader(Path.of(ID_FILE))) {
            String line = reader.readLine();
            return line == null ? "" : line;
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private void consume() throws InterruptedException {
        var consumer = new KafkaConsumer<>(settings(), new ByteArrayDeserializer(), new ByteArrayDeserializer());
        String pattern = variable("EVENKEEL_TOPIC_PATTERN", null);
        if (pattern == null) {
            consumer.subscribe(List.of(variable("EVENKEEL_TOPICS", "").split(",")), this);
        } else if (CLASSIC) {
            consumer.subscribe(Pattern.compile(pattern), this);
        } else {
            consumer.subscribe(new SubscriptionPattern(pattern), this);
        }
        while (STOPPING.getCount() > 0) {
            for (var record : consumer.poll(Duration.ofMillis(100))) {
                if (!isOn("LAB_NO_PROGRESS")) {
                    write("record", record.topic(), record.partition(), record.offset());
                }
            }
        }
        Thread.sleep(millis(variable("LAB_STOP_SECONDS", "0")));
        // Closing commits, and a static member stays in its group.
        consumer.close();
    }

    private void share() {
        var settings = settings();
        settings.keySet().retainAll(List.of("bootstrap.servers", "group.id", "client.id", "enable.metrics.push"));
        try (var consumer = new KafkaShareConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.subscribe(List.of(variable("EVENKEEL_TOPICS", "").split(",")));
            while (STOPPING.getCount() > 0) {
                for (var record : consumer.poll(Duration.ofMillis(100))) {
                    write("record", record.topic(), record.partition(), record.offset());
                }
            }
        }
    }

    private Map<String, Object> settings() {
        Map<String, Object> settings = new HashMap<>();
        settings.put("bootstrap.servers", variable("EVENKEEL_BOOTSTRAP_SERVERS", null));
        settings.put("group.id", variable("EVENKEEL_GROUP_ID", null));
        settings.put("group.instance.id", instance);
        settings.put("group.protocol", variable("EVENKEEL_GROUP_PROTOCOL", null));
        settings.put("isolation.level", variable("EVENKEEL_ISOLATION_LEVEL", null));
        settings.put("auto.offset.reset", variable("EVENKEEL_AUTO_OFFSET_RESET", "earliest"));
        settings.put("max.poll.interval.ms", variable("EVENKEEL_MAX_POLL_INTERVAL_MS", null));
        settings.put("max.poll.records", variable("EVENKEEL_MAX_POLL_RECORDS", null));
        settings.put("metadata.max.age.ms", variable("LAB_METADATA_MAX_AGE_MS", "3000"));
        settings.put("auto.commit.interval.ms", variable("LAB_COMMIT_INTERVAL_MS", "1000"));
        settings.put("enable.auto.commit", !isOn("LAB_NO_PROGRESS"));
        settings.put("enable.metrics.push", "false");
        if (variable("EVENKEEL_CLIENT_ID", null) != null && !isOn("LAB_NO_CLIENT_ID")) {
            settings.put("client.id", POD + suffix);
        }
        String assignor = variable("EVENKEEL_ASSIGNOR", null);
        if (CLASSIC) {
            String named = assignor == null ? null : ASSIGNOR_CLASSES.getOrDefault(assignor, assignor);
            settings.put("partition.assignment.strategy", variable("EVENKEEL_ASSIGNOR_CLASS", named));
            settings.put("session.timeout.ms", variable("EVENKEEL_SESSION_TIMEOUT_MS", null));
            settings.put("heartbeat.interval.ms", variable("EVENKEEL_HEARTBEAT_INTERVAL_MS", null));
        } else {
            settings.put("group.remote.assignor", assignor);
        }
        settings.values().removeIf(Objects::isNull);
        return settings;
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        partitions.forEach(each -> write("assigned", each.topic(), each.partition(), null));
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        partitions.forEach(each -> write("revoked", each.topic(), each.partition(), null));
    }

    /** One unbuffered write a line, so that threads do not interleave and SIGKILL loses nothing. */
    private void write(String event, String topic, Integer partition, Long offset) {
        String line = "{\"at\": " + System.currentTimeMillis() + ", \"pod\": " + quoted(POD)
                + ", \"instance\": " + quoted(instance) + ", \"event\": " + quoted(event)
                + ", \"topic\": " + quoted(topic) + ", \"partition\": " + partition + ", \"offset\": " + offset + "}\n";
        System.out.print(line);
        if (journal != null) {
            try {
                journal.write(line.getBytes(StandardCharsets.UTF_8));
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }
    }

    /** Kafka and Kubernetes allow no character in these names that JSON would escape. */
    private static String quoted(String name) {
        return name == null ? "null" : '"' + name + '"';
    }

    private static void crashIfAsked() {
        String marker = variable("LAB_CRASH_IF_FILE", null);
        if (isOn("LAB_CRASH") || (marker != null && Files.exists(Path.of(marker)))) {
            Runtime.getRuntime().halt(1);
        }
    }

    private static String variable(String name, String fallback) {
        String value = System.getenv(name);
        return value == null || value.isEmpty() ? fallback : value;
    }

    private static boolean isOn(String name) {
        return variable(name, "").equals("1");
    }

    private static long drawStartUpMillis() {
        String[] bounds = variable("LAB_START_SECONDS", "0").split("-");
        long least = millis(bounds[0]);
        return least + Math.round(Math.random() * (millis(bounds[bounds.length - 1]) - least));
    }

    private static long millis(String seconds) {
        return Math.round(Double.parseDouble(seconds) * 1000);
    }

    private interface Blocking {
        void run() throws InterruptedException;
    }

    private static Thread uninterrupted(Blocking work) {
        return new Thread(() -> {
            try {
                work.run();
            } catch (InterruptedException unexpected) {
                throw new IllegalStateException(unexpected);
            }
        });
    }
}
