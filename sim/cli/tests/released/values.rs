//! Ids, times, SPECs, settings and errors.

use std::fmt::Display;
use std::hash::Hash;
use std::path::Path;

use dovetail_sim::{DeviceId, Error, GroupId, Result, Settings, Spec, Time, Unit, UnitId};

use crate::traits::{Data, Key, Plain, Shared};

pub fn check() {
    ids();
    times();
    settings(specs()).unwrap();
    errors();
}

fn ids() {
    let Unit { device, id } = Unit { device: DeviceId(1), id: UnitId(2) };
    let (DeviceId(a), UnitId(b), GroupId(c)) = (device, id, GroupId(3));
    assert_eq!([a, b, c], [1u32, 2, 3]);
    assert_eq!([device.index(), id.index(), GroupId(3).index()], [1usize, 2, 3]);
    assert_eq!(format!("{device} {id} {}", GroupId(3)), "1 2 3");
    has!(device => Key + Default + Display);
    has!(id => Key + Default + Display);
    has!(GroupId(0) => Key + Default + Display);
    has!(Unit::default() => Key);
}

fn times() {
    let mut time = Time::from_ns(1.5) + Time(1000u64) - Time(500);
    time += [Time::ZERO, Time(500)].into_iter().sum::<Time>();
    assert_eq!((time.0, time.ns(), time.scaled(2.0)), (2500, 2.5f64, Time(5000)));
    assert_eq!([time.ns_text(), time.to_string()], ["2.5", "2.5 ns"]);
    assert_eq!(Time::NEVER + time, Time(u64::MAX));
    has!(time => Key + Default);
}

fn specs() -> Spec {
    let spec: Spec = Spec::named("mine").with("size", 4).with("order", "last");
    assert_eq!("mine:size=4,order=last".parse::<Spec>(), Ok::<_, Error>(spec.clone()));
    assert_eq!((spec.get("size"), spec.to_string().len()), (Some("4"), 22));
    assert!(spec.expect_keys(["size", "order"]).is_ok() && spec.expect_keys(["size"]).is_err());
    has!(spec => Data + Ord + Hash);
    let Spec { name, settings } = spec;
    Spec { name: name as String, settings: settings as Vec<(String, String)> }
}

fn settings(spec: Spec) -> Result<()> {
    let mut settings = Settings::new(spec);
    assert!(settings.is_set("size"));
    assert_eq!(settings.count("size", 8u32, "Groups")?, 4u32);
    assert_eq!(settings.number("share", 0.5, 0.0..=1.0, "A part")?, 0.5f64);
    assert_eq!(settings.choice("order", "first", &[("first", 0), ("last", 1)], "Order")?, 1);
    let length = |text: &str| -> Result<usize, String> { Ok(text.len()) };
    assert_eq!(settings.parsed("name", "abc", "A name", length)?, 3);
    settings.tune("size", &["2", "4"]);
    has!(settings => Shared + std::fmt::Debug);
    let first = settings.finish()?.remove(0);
    has!(first => Data + Eq);
    let (texts, candidates): ([String; 3], Vec<String>) =
        ([first.name, first.default, first.help], first.candidates);
    assert!(texts == ["size", "8", "Groups"] && candidates == ["2", "4"]);
    Ok(())
}

fn exit_code(error: &Error) -> u8 {
    match error {
        Error::System(_) => 1,
        Error::Input(_) => 2,
        Error::Program(fault) => {
            has!(*fault => Data + PartialEq + std::error::Error);
            has!(fault.kind => Plain);
            let _: (&String, &'static str) = (&fault.message, fault.kind.name());
            Error::from(fault.clone()).exit_code()
        }
        Error::Schedule(_) => 4,
    }
}

fn errors() {
    for (error, status, message) in [
        (Error::System(String::from("x")), "system-error", "x"),
        (Error::writing(Path::new("f"), "x"), "system-error", "cannot write f: x"),
        (Error::Input(String::from("x")).at(1), "bad-input", "1: x"),
        (Error::input(7), "bad-input", "7"),
        (Error::reading(Path::new("f"), "x"), "bad-input", "cannot read f: x"),
        (Error::Schedule(String::from("x")), "illegal-schedule", "x"),
    ] {
        assert_eq!((error.exit_code(), error.status()), (exit_code(&error), status));
        assert_eq!(error.to_string(), message);
        has!(error => Data + PartialEq + std::error::Error);
    }
}
