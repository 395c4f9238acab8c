const fs = require('fs')
const { Kafka } = require('kafkajs')

const { KAFKA_BROKERS, KAFKA_GROUP, KAFKA_TOPIC, JOURNAL, HOSTNAME } = process.env
const consumer = new Kafka({ brokers: KAFKA_BROKERS.split(',') }).consumer({ groupId: KAFKA_GROUP })

const run = async () => {
  await consumer.connect()
  await consumer.subscribe({ topic: KAFKA_TOPIC, fromBeginning: true })
  await consumer.run({
    eachMessage: async ({ topic, partition, message }) => {
      const entry = { at: Date.now(), pod: HOSTNAME, event: 'record', topic, partition, offset: Number(message.offset) }
      fs.appendFileSync(`${JOURNAL}/${HOSTNAME}.jsonl`, `${JSON.stringify(entry)}\n`)
    },
  })
}

process.once('SIGTERM', () => consumer.disconnect().then(() => process.exit(0)))
run()
