import { appendFileSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import { Consumer } from '@platformatic/kafka'

const { KAFKA_BROKERS, KAFKA_GROUP, KAFKA_TOPIC, KAFKA_WORK_MS, JOURNAL, HOSTNAME } = process.env
const consumer = new Consumer({ groupId: KAFKA_GROUP, clientId: 'app', bootstrapBrokers: KAFKA_BROKERS.split(',') })
process.once('SIGTERM', () => consumer.close(true).then(() => process.exit(0)))

const stream = await consumer.consume({ topics: [KAFKA_TOPIC], autocommit: false, mode: 'committed', fallbackMode: 'earliest' })
for await (const { topic, partition, offset, commit } of stream) {
  if (KAFKA_WORK_MS) await setTimeout(Number(KAFKA_WORK_MS))
  const entry = { at: Date.now(), pod: HOSTNAME, event: 'record', topic, partition, offset: Number(offset) }
  appendFileSync(`${JOURNAL}/${HOSTNAME}.jsonl`, `${JSON.stringify(entry)}\n`)
  // Its autocommit covers records that were only fetched.
  await commit().catch((error) => console.error(error.message))
}
