package stock;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.locks.LockSupport;

/** The app's work: one line for each record. */
final class Journal {
    private static final String POD = System.getenv("HOSTNAME");
    private static final String LINE =
            "{\"at\": %d, \"pod\": \"%s\", \"event\": \"record\", \"topic\": \"%s\", \"partition\": %d, \"offset\": %d}%n";

    private Journal() {}

    static void write(String topic, int partition, long offset) {
        LockSupport.parkNanos(1_000_000 * Long.parseLong(System.getenv().getOrDefault("KAFKA_WORK_MS", "0")));
        var line = LINE.formatted(System.currentTimeMillis(), POD, topic, partition, offset);
        try {
            Files.writeString(Path.of(System.getenv("JOURNAL"), POD + ".jsonl"), line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
