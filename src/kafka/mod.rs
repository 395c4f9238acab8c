//! Our Kafka client.
