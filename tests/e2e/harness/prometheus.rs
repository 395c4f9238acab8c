//! A real Prometheus that finds the operator's pods through the API server and scrapes them every second.

use std::collections::BTreeMap;

use serde_json::json;

use super::command::{Process, Run, free_port, lab_state, program};
use super::objects::items;
use super::{Scene, eventually, operator};

pub struct Prometheus {
    url: String,
    _server: Process,
}

#[derive(Clone, Debug)]
pub struct Sample {
    /// The series' own labels, and `job`, `instance` and `operator_pod`.
    pub labels: BTreeMap<String, String>,
    pub value: f64,
}

impl Prometheus {
    pub fn start(scene: &Scene) -> Self {
        let configuration = json!({"scrape_configs": [{
            "job_name": "evenkeel",
            "scrape_interval": "1s",
            "kubernetes_sd_configs": [{
                "role": "pod",
                "kubeconfig_file": lab_state().join("kubeconfig"),
                "namespaces": {"names": [operator::NAMESPACE]},
            }],
            "relabel_configs": [
                {"action": "keep", "source_labels": ["__meta_kubernetes_pod_container_port_name"], "regex": "http"},
                {"source_labels": ["__meta_kubernetes_pod_name"], "target_label": "operator_pod"},
            ],
        }]});
        std::fs::write(scene.directory.join("prometheus.yml"), configuration.to_string()).expect("it can be written");
        let address = format!("127.0.0.1:{}", free_port());
        let mut server = program("prometheus", &["--config.file=prometheus.yml", "--web.listen-address", &address]);
        let _server =
            Process::logging_to(server.current_dir(&scene.directory), &scene.directory.join("prometheus.log"));
        let prometheus = Self { url: format!("http://{address}"), _server };
        eventually("Prometheus answers", || prometheus.try_query("up"));
        prometheus
    }

    /// An instant query whose result is a vector.
    #[track_caller]
    pub fn query(&self, expression: &str) -> Vec<Sample> {
        self.try_query(expression).expect("Prometheus accepts the query")
    }

    /// The value of a query that matches exactly one series; otherwise what it matched.
    pub fn value(&self, expression: &str) -> Result<f64, String> {
        match self.query(expression).as_slice() {
            [only] => Ok(only.value),
            samples => Err(format!("{expression} gives {samples:?}")),
        }
    }

    fn try_query(&self, expression: &str) -> Result<Vec<Sample>, String> {
        let answer = program("promtool", &["query", "--format=json", "instant", &self.url, expression]).try_run()?;
        let vector = serde_json::from_str(&answer).expect("promtool prints JSON");
        let samples = items(&vector).map(|sample| Sample {
            labels: serde_json::from_value(sample["metric"].clone()).expect("labels are strings"),
            value: sample["value"][1].as_str().and_then(|value| value.parse().ok()).expect("a sample has a value"),
        });
        Ok(samples.collect())
    }
}
