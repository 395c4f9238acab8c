//! A sidecar's default requests and limits. With them the pod keeps its quality of service, and passes the same quotas
//! and LimitRanges as it does without the sidecar.

use k8s_openapi::api::core::v1::LimitRangeItem;
use serde_json::{Value, json};

use crate::api::quantity;

const MEBIBYTE: f64 = (1 << 20) as f64;
/// A sidecar writes only its log, which the kubelet rotates at a fifth of this.
const STORAGE: &str = "256Mi";

/// `cpu_limit` is added to `own` if the consumer has one.
pub fn for_sidecar(mut own: Value, cpu_limit: &str, consumer: &Value, ranges: &[LimitRangeItem]) -> Value {
    let ranges: Vec<_> = ranges.iter().filter(|range| range.type_ == "Container").map(|range| json!(range)).collect();
    let all = |field: &str, name: &str| Vec::from_iter(ranges.iter().filter_map(|range| amount(&range[field][name])));
    // The consumer's request and limit, with the defaults that the API server fills in.
    let of_consumer = |name: &str| {
        let [request, limit] = ["requests", "limits"].map(|kind| amount(&consumer["resources"][kind][name]));
        (request.or(limit).or(all("defaultRequest", name).pop()), limit.or(all("default", name).pop()))
    };
    if of_consumer("cpu").1.is_some() {
        own["limits"]["cpu"] = cpu_limit.into();
    }
    if ["cpu", "memory"].map(of_consumer).iter().all(|(request, limit)| limit.is_some() && request == limit) {
        own["requests"] = own["limits"].clone();
    }
    // A LimitRange's own defaults pass its other rules on storage, but not a ratio.
    if !all("maxLimitRequestRatio", "ephemeral-storage").is_empty() {
        for kind in ["requests", "limits"] {
            own[kind]["ephemeral-storage"] = STORAGE.into();
        }
    }
    for name in ["cpu", "memory", "ephemeral-storage"] {
        let [Some(request), limit] = ["requests", "limits"].map(|kind| amount(&own[kind][name])) else { continue };
        let least = all("min", name).into_iter().fold(0.0, f64::max);
        let [most, ratio] =
            ["max", "maxLimitRequestRatio"].map(|field| all(field, name).into_iter().fold(f64::INFINITY, f64::min));
        let fit = |amount: f64| amount.max(least).min(most);
        let limit = limit.map(fit);
        own["requests"][name] = format_quantity(name, fit(request.max(limit.unwrap_or(0.0) / ratio))).into();
        if let Some(limit) = limit {
            own["limits"][name] = format_quantity(name, limit).into();
        }
    }
    own
}

fn amount(quantity: &Value) -> Option<f64> {
    quantity.as_f64().or_else(|| quantity::parse(quantity.as_str()?))
}

/// Rounds up, as the API server does, but ignores a float's rounding error.
fn format_quantity(name: &str, amount: f64) -> String {
    let whole = |amount: f64| (amount - 1e-6).ceil();
    match name {
        "cpu" => format!("{}m", whole(amount * 1000.0)),
        _ if amount % MEBIBYTE == 0.0 => format!("{}Mi", amount / MEBIBYTE),
        _ => whole(amount).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The relay's requests and then its limits, each as CPU and memory.
    fn fitted(consumer: Value, mut ranges: Value) -> String {
        for range in ranges.as_array_mut().unwrap() {
            range.as_object_mut().unwrap().entry("type").or_insert("Container".into());
        }
        let own = json!({"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"memory": "96Mi"}});
        let ranges: Vec<_> = serde_json::from_value(ranges).unwrap();
        let fitted = for_sidecar(own, "250m", &json!({"resources": consumer}), &ranges);
        let amounts = ["requests", "limits"].map(|kind| ["cpu", "memory"].map(|name| fitted[kind][name].as_str()));
        Vec::from_iter(amounts.as_flattened().iter().map(|amount| amount.unwrap_or("-"))).join(" ")
    }

    #[test]
    fn the_defaults_fit_every_rule_of_every_limit_range() {
        let limited = || json!({"requests": {"cpu": "100m"}, "limits": {"cpu": 1}});
        assert_eq!(fitted(json!({}), json!([{"type": "Pod", "min": {"cpu": "1"}}])), "10m 16Mi - 96Mi");
        let minimums = json!([{"min": {"cpu": "50m", "memory": "128M"}}, {"min": {"cpu": "0.3"}}]);
        assert_eq!(fitted(json!({}), minimums), "300m 128000000 - 128000000");
        assert_eq!(fitted(limited(), json!([{"max": {"cpu": "200m", "memory": "64Mi"}}])), "10m 16Mi 200m 64Mi");
        let ratios = json!([{"maxLimitRequestRatio": {"cpu": "3", "memory": "2"}}]);
        assert_eq!(fitted(limited(), ratios), "84m 48Mi 250m 96Mi");
    }

    #[test]
    fn a_pod_stays_guaranteed_also_if_only_the_namespaces_defaults_make_it_so() {
        let amounts = json!({"cpu": "1", "memory": "1Gi"});
        let written_otherwise = json!({"requests": {"cpu": "1000m", "memory": "1024Mi"}, "limits": amounts});
        assert_eq!(fitted(written_otherwise, json!([])), "250m 96Mi 250m 96Mi");
        let range = json!([{"default": amounts, "defaultRequest": amounts, "min": {"cpu": "500m"}}]);
        assert_eq!(fitted(json!({}), range), "500m 96Mi 500m 96Mi");
    }
}
