//! `sim validate --from`, on the measurements that the repository keeps.

use std::fs;

use crate::support::{Row, Scratch, repository, rows};

#[test]
fn the_kept_predictions_are_still_those_of_the_model() {
    let folder = repository("results/hardware");
    let kept = folder.join("h100-held-out.csv");
    let cases = ["leaky_relu", "eliminate", "automaton", "bank_stride"];
    let script = folder.join("kernels/held-out.rhai");
    let workloads =
        cases.map(|case| format!("--workload {}:case={case}", script.display())).join(" ");
    let line = format!("validate {workloads} --from {} --format csv", kept.display());
    let fresh = rows(&Scratch::new().sim(&line).exits(0).stdout);
    let kept = rows(&fs::read_to_string(kept).unwrap());
    assert_eq!(fresh.len(), cases.len());
    for row in fresh {
        let was = kept.iter().find(|kept| kept["kernel"] == row["kernel"]).unwrap();
        let drift = number(&row, "predicted_ns") / number(was, "predicted_ns");
        assert!(
            (drift - 1.0).abs() < 0.05,
            "{row:?} was {was:?}; run results/hardware/validate.sh"
        );
    }
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}
