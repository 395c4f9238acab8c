const fs = require('fs')
const { Kafka } = require('kafkajs')

const { KAFKA_BROKERS, KAFKA_GROUP, KAFKA_TOPIC, KAFKA_WORK_MS, JOURNAL, HOSTNAME } = process.env
const consumer = new Kafka({ brokers: KAFKA_BROKERS.split(',') }).consumer({ groupId: KAFKA_GROUP })

const run = async () => {
  await consumer.connect()
  await consumer.subscribe({ topic: KAFKA_TOPIC, fromBeginning: true })
  await consumer.run({
    eachMessage: async ({ topic, partition, message }) => {
      if (KAFKA_WORK_MS) await new Promise((done) => setTimeout(done, Number(KAFKA_WORK_MS)))
      const entry = { at: Date.now(), pod: HOSTNAME, event: 'record', topic, partition, offset: Number(message.offset) }
      fs.appendFileSync(`${JOURNAL}/${HOSTNAME}.jsonl`, `${JSON.stringify(entry)}\n`)
    },
  })
}

process.once('SIGTERM', () => consumer.disconnect().then(() => process.exit(0)))
run()
