//! Worked cases of versions that fail late, and of what status says about unread partitions.

use serde_json::json;

use super::play::play;
use super::setting::Setting;

#[test]
fn a_healthy_rollout_reports_no_unread_partition() {
    let outcome = play(&Setting::LAB, json!({}), 1);
    assert!(outcome.done.is_some() && !outcome.false_alarm && !outcome.missed_alarm, "{}", outcome.story());
}
