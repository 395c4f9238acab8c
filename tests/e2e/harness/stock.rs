//! The apps of `lab/stock`, which know nothing of Evenkeel. lab/lib/stock.sh lists their variables.

/// It runs as `lab/lab stock <image> <argument>`, or in a pod as `localhost/stock-<image>:dev` with that argument.
#[derive(Clone, Copy, Debug)]
pub struct Stock {
    pub image: &'static str,
    pub argument: Option<&'static str>,
    /// For `KAFKA_SETTINGS`.
    pub settings: &'static str,
    pub members: usize,
    /// If not, it is handed over at its exit.
    pub leaves_on_close: bool,
}

const fn stock(image: &'static str, argument: &'static str, settings: &'static str) -> Stock {
    let argument = if argument.is_empty() { None } else { Some(argument) };
    Stock { image, argument, settings, members: 1, leaves_on_close: true }
}

pub const JAVA: Stock = stock("java", "consumer", "");
pub const JAVA_KIP_848: Stock = stock("java", "consumer", "group.protocol=consumer");
pub const TRANSACTIONS: Stock = stock("java", "transactions", "");
pub const STREAMS: Stock =
    Stock { members: 2, leaves_on_close: false, ..stock("java", "streams", "num.stream.threads=2") };
pub const SPRING_BOOT: Stock = Stock { members: 4, ..stock("spring-boot", "", "") };
pub const SPRING_CLOUD_STREAM: Stock = stock("spring-cloud-stream", "", "");
pub const LIBRDKAFKA: Stock = stock("python", "librdkafka", "");
pub const LIBRDKAFKA_COOPERATIVE: Stock =
    stock("python", "librdkafka", "partition.assignment.strategy=cooperative-sticky");
pub const LIBRDKAFKA_KIP_848: Stock = stock("python", "librdkafka", "group.protocol=consumer");
pub const AIOKAFKA: Stock = stock("python", "aiokafka", "");
pub const KAFKAJS: Stock = stock("kafkajs", "", "");
pub const PLATFORMATIC: Stock = stock("platformatic", "", "");
pub const FAUST: Stock = stock("faust", "", "");
/// Its scene is named connect-…, as its sink's group must be.
pub const CONNECT: Stock = stock("connect", "", "");
pub const SARAMA: Stock = stock("go", "sarama", "");
pub const FRANZ_GO: Stock = stock("go", "franz-go", "");
pub const KAFKA_GO: Stock = stock("go", "kafka-go", "");
pub const WORD_COUNT: Stock = Stock {
    leaves_on_close: false,
    ..stock("java", "word-count", "state.dir=/state\ncommit.interval.ms=1000\nstatestore.cache.max.bytes=0")
};
pub const SHARE: Stock = stock("java", "share", "max.poll.records=5\nshare.acquire.mode=record_limit");
