//! The error to expect of a run's makespan, from the validation of runs like it.

mod kinds;
mod parts;

use dovetail_engine::{Device, Origin, Pass};
use serde_json::{Value, json};

use self::kinds::Kind;
pub use self::kinds::Validation;
use crate::gaps::idle_gaps;

/// The sentence leaves out a kind with less than this share of the makespan.
const LEAST_NAMED: f64 = 0.25;

/// How far a run's makespan is likely to be from a real device's.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Accuracy {
    /// The mean of `|predicted / measured - 1|` over cases like this run. There is none for a device
    /// that is not known to model a real one.
    pub expected_error: Option<f64>,
    /// The origin of the least trustworthy device that ran any group, as its file names it.
    pub device_origin: &'static str,
    /// The validations behind the error, each with its share in it.
    pub basis: Vec<(Validation, f64)>,
    /// Why the error may be larger, each as a clause.
    pub doubts: Vec<String>,
    /// All this in a sentence or two.
    pub sentence: String,
}

/// How little a device's origin can be trusted, its name, and what a sentence says of the device.
fn described(origin: Origin) -> (u8, &'static str, &'static str) {
    match origin {
        Origin::Calibrated => (0, "calibrated", ""),
        Origin::Changed => (1, "changed", "was changed after its calibration"),
        Origin::Published => (2, "published", "is from published figures and not measured"),
        _ => (3, "unstated", "is not known to model a real device"),
    }
}

impl Accuracy {
    /// `doubts` has those that only the caller knows of.
    pub(crate) fn of(pass: &Pass, devices: &[Device], mut doubts: Vec<String>) -> Accuracy {
        let ran = devices.iter().zip(&pass.devices).filter(|(_, usage)| usage.groups > 0);
        let mut used = Vec::from_iter(ran.map(|(device, _)| device));
        used.extend(devices.first().filter(|_| used.is_empty()));
        let Some(worst) = used.iter().max_by_key(|it| described(it.origin).0) else {
            return Accuracy::default();
        };
        let (_, device_origin, verdict) = described(worst.origin);
        let clause = format!("{} {verdict}", worst.name);
        if worst.origin == Origin::Unstated {
            let sentence = format!("Expected error: unknown, since {clause}.");
            return Accuracy {
                device_origin,
                doubts: vec![clause],
                sentence,
                ..Accuracy::default()
            };
        }
        if worst.origin != Origin::Calibrated {
            doubts.insert(0, clause);
        }
        doubts.extend(parts::doubts(pass, &used));

        let shares = basis(pass, devices);
        let error = mean_error(&shares);
        let named = shares.iter().enumerate().filter(|(at, it)| *at == 0 || it.1 >= LEAST_NAMED);
        let names = Vec::from_iter(named.map(|(_, (kind, _))| kind.names().1)).join(" and ");
        let percent = (error * 100.0).max(1.0);
        let sentence = match &doubts[..] {
            [] => format!("Expected error: about {percent:.0}%. That was measured on {names}."),
            _ => format!(
                "Expected error: likely more than the {percent:.0}% measured on {names}, since {}.",
                doubts.join(", and ")
            ),
        };
        let basis = shares.into_iter().map(|(kind, share)| (kind.validation(), share)).collect();
        Accuracy {
            expected_error: Some(thousandths(error)),
            device_origin,
            basis,
            doubts,
            sentence,
        }
    }

    /// What a report has of it beyond its columns.
    pub(crate) fn to_json(&self) -> Value {
        let part =
            |(Validation { kind, cases, mean_error, worst_factor }, share): &(Validation, f64)| {
                json!({
                    "kind": kind, "share": thousandths(*share), "cases": cases,
                    "mean_error": mean_error, "worst_factor": worst_factor,
                })
            };
        let basis: Value = self.basis.iter().map(part).collect();
        json!({ "sentence": self.sentence, "basis": basis, "doubts": self.doubts })
    }
}

/// The kinds of the pass's times with their shares, the largest first. A mechanism was measured together
/// with its kernels, so one whose error is larger than theirs takes their place.
fn basis(pass: &Pass, devices: &[Device]) -> Vec<(Kind, f64)> {
    let last_end = pass.schedule.launches().iter().map(|launch| launch.end).max();
    let gaps = idle_gaps(&pass.schedule, devices).into_iter().map(|gap| gap.host + gap.launch);
    let idle_ns =
        gaps.sum::<f64>() + (pass.schedule.makespan() - last_end.unwrap_or_default()).ns();
    let mut shares = Vec::from_iter(parts::sources(pass, devices, idle_ns));
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    for mechanism in parts::mechanisms(pass) {
        if mechanism.validation().mean_error > mean_error(&shares) {
            shares = vec![(mechanism, 1.0)];
        }
    }
    shares
}

fn mean_error(shares: &[(Kind, f64)]) -> f64 {
    shares.iter().map(|(kind, share)| share * kind.validation().mean_error).sum()
}

fn thousandths(number: f64) -> f64 {
    (number * 1e3).round() / 1e3
}
