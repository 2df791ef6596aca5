//! An autoscaler's table.

use coracle_object::Value;

use super::metrics::SOURCES;
use crate::table::{AGE, Column, NAME, or_none};

pub(super) const COLUMNS: &[Column] = &[
    NAME,
    Column::string("Reference", "What it scales.", |autoscaler, _| {
        let target = autoscaler.at("spec.scaleTargetRef");
        format!("{}/{}", target["kind"].str(), target["name"].str()).into()
    }),
    Column::string("Targets", "Each metric, and what it should be.", |autoscaler, _| targets_cell(autoscaler)),
    Column::string("MinPods", "The fewest replicas.", |autoscaler, _| {
        autoscaler.at("spec.minReplicas").int().to_string().into()
    }),
    Column::string("MaxPods", "The most replicas.", |autoscaler, _| autoscaler.at("spec.maxReplicas").int().into()),
    Column::string("Replicas", "The replicas last seen.", |autoscaler, _| {
        autoscaler.at("status.currentReplicas").int().into()
    }),
    AGE,
];

fn targets_cell(autoscaler: &Value) -> Value {
    const SHOWN: usize = 2;
    let (metrics, measured) = (autoscaler.at("spec.metrics").items(), autoscaler.at("status.currentMetrics"));
    let shown = metrics.iter().take(SHOWN).enumerate().map(|(index, metric)| describe(metric, &measured[index]));
    let shown = shown.collect::<Vec<_>>().join(", ");
    or_none(if metrics.len() > SHOWN { format!("{shown} + {} more...", metrics.len() - SHOWN) } else { shown })
}

fn describe(metric: &Value, measured: &Value) -> String {
    let Some(&(kind, field, _)) = SOURCES.iter().find(|(name, ..)| metric["type"] == *name) else {
        return "<unknown type>".to_owned();
    };
    let (target, current) = (&metric[field]["target"], &measured[field]["current"]);
    let pair = |name: &str| {
        let show = |amount: &Value, absent: &str| match amount {
            Value::Int(percent) => format!("{percent}%"),
            other => other.as_str().unwrap_or(absent).to_owned(),
        };
        let unmeasured = if current.is_set() && name != "averageUtilization" { "<nil>" } else { "<unknown>" };
        format!("{}/{}", show(&current[name], unmeasured), show(&target[name], "<auto>"))
    };
    match (kind, target["averageValue"].is_set()) {
        ("Pods", _) => pair("averageValue"),
        ("Object" | "External", true) => format!("{} (avg)", pair("averageValue").replace("<nil>", "<unknown>")),
        ("Object" | "External", false) => pair("value"),
        (_, raw) => {
            format!(
                "{}: {}",
                metric[field]["name"].str(),
                pair(if raw { "averageValue" } else { "averageUtilization" })
            )
        }
    }
}
