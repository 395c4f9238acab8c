//! The chart's alerts and dashboard, against a real Prometheus.

use std::fs::read_to_string;

use serde_json::{Value, json};

use crate::harness::command::{Run, helm, program, repository};
use crate::harness::objects::items;
use crate::harness::prometheus::Prometheus;
use crate::harness::{Scene, eventually, operator};

fn rendered(value: &str) -> Value {
    let flags = ["--show-only=templates/monitoring.yaml", &format!("--set=monitoring.{value}.enabled=true")];
    let labels = format!("--set=monitoring.{value}.labels.team=a,monitoring.alerts.runbookUrl=https://example.com/r");
    let object: Value =
        serde_yaml::from_str(&helm(&["template", "trial", "charts/evenkeel", &labels]).args(flags).run()).unwrap();
    assert_eq!(object["metadata"]["labels"]["team"], "a");
    object
}

#[test]
fn each_alert_has_a_runbook_and_the_monitor_finds_the_service() {
    let (rules, runbooks) =
        (rendered("alerts")["spec"].take(), read_to_string(repository().join("docs/runbooks.md")).unwrap());
    assert!(
        program("promtool", &["check", "rules", "/dev/stdin"])
            .try_with_input(&rules.to_string())
            .unwrap()
            .contains(&format!("{} rules", runbooks.matches("\n## Evenkeel").count()))
    );
    for rule in items(&rules["groups"][0]["rules"]) {
        let name = rule["alert"].as_str().unwrap();
        assert!(runbooks.contains(&format!("\n## {name}\n")), "{name}");
        assert_eq!(rule["annotations"]["runbook_url"], format!("https://example.com/r#{}", name.to_lowercase()));
        assert!(rule["expr"].as_str().unwrap().contains("job=\"trial-evenkeel\""));
    }
    let service = helm(&["template", "trial", "charts/evenkeel", "--show-only=templates/service.yaml"]).run();
    let (service, monitor) =
        (serde_yaml::from_str::<Value>(&service).unwrap(), rendered("serviceMonitor")["spec"].take());
    let selector = monitor["selector"]["matchLabels"].as_object().unwrap();
    assert!(selector.iter().all(|(label, value)| service["metadata"]["labels"][label] == *value));
    assert_eq!(monitor["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
}

#[test]
fn every_query_of_the_dashboard_has_an_answer_and_the_metrics_pass_the_linter() {
    let scene = Scene::new("dashboard");
    let (topic, prometheus) = (scene.topic("orders", 1), Prometheus::start(&scene));
    let _load = topic.produce_steadily(5);
    // With something to advise on, and a condition that is abnormal.
    scene.run_on(
        &topic,
        json!({"consumer": {"heartbeatIntervalSeconds": 20}, "scaling": {"targetLagSeconds": 30, "paused": true}}),
    );
    let dashboard: Value =
        serde_json::from_str(rendered("dashboard")["data"]["evenkeel.json"].as_str().unwrap()).unwrap();
    let queries =
        items(&dashboard["panels"]).flat_map(|panel| items(&panel["targets"])).filter_map(|it| it["expr"].as_str());
    let variables =
        items(&dashboard["templating"]["list"]).filter_map(|it| it["query"].as_str()?.strip_prefix("label_values("));
    let queries: Vec<_> = queries.chain(variables.filter_map(|it| Some(it.rsplit_once(',')?.0))).collect();
    assert!(queries.len() > 20, "{queries:?}");
    for query in queries {
        let query = query.replace("$namespace", &scene.name).replace("$name", ".+").replace("$__rate_interval", "1m");
        eventually(&query, || prometheus.query(&query).iter().any(|sample| sample.value.is_finite()));
    }
    program("promtool", &["check", "metrics"]).try_with_input(&operator::get(&operator::leader(), "metrics")).unwrap();
}
