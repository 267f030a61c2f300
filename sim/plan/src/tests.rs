use crate::{Change, Choice, Kernel, Order, Plan, TileSize};

const SAMPLE: &str = include_str!("version-1.toml");

fn kernel(name: &str, symbol: Option<&str>) -> Kernel {
    Kernel { name: name.to_owned(), symbol: symbol.map(str::to_owned) }
}

#[test]
fn a_plan_of_version_1_keeps_its_meaning_and_its_text() {
    let plan = Plan::from_toml(SAMPLE).unwrap();
    assert_eq!(
        (plan.tiles.size, plan.tiles.order),
        (TileSize::Block([128, 4, 1]), Order::Consumer)
    );
    let applied = Vec::from_iter(plan.boundaries.iter().map(|boundary| boundary.applied()));
    let expected = [(Choice::Prelaunch, true), (Choice::Flags, false), (Choice::Graph, false)];
    assert_eq!(
        applied,
        expected.map(|(choice, drop_wait)| Change { choice, graph: true, drop_wait })
    );
    assert_eq!(plan.predicted.as_ref().unwrap().digest, plan.digest());
    assert_eq!(plan.to_string(), SAMPLE);
}

#[test]
fn a_launch_finds_its_boundary_by_symbol_name_and_size() {
    let lookup = Plan::from_toml(SAMPLE).unwrap().lookup();
    let (step, update) = (kernel("step", Some("_Z4stepPf")), kernel("update", Some("_Z6updatev")));
    let overload = kernel("step", Some("_Z4stepPd"));
    assert_eq!(lookup.find(&step, &update, 1056), Some(0));
    assert_eq!(lookup.find(&step, &update, 1057), Some(1));
    assert_eq!(lookup.find(&overload, &update, 1), None);
    assert_eq!(lookup.find(&update, &overload, 1), Some(2));
    assert_eq!(lookup.find(&update, &update, 1), None);
}

#[test]
fn only_an_edit_of_a_choice_outdates_the_prediction() {
    let is_current = |from: &str, to: &str| {
        Plan::from_toml(&SAMPLE.replace(from, to)).unwrap().current_prediction().is_some()
    };
    assert!(is_current("count = 10\n", "# mine\n") && is_current("\n", "\r\n"));
    assert!(is_current("\"prelaunch\"", "\"Prelaunch\"") && is_current("\"32\"", "32"));
    assert!(!is_current("\"prelaunch\"", "\"flags\"") && !is_current("drop_wait = true", ""));
    assert!(!is_current("nvidia", "producer"));
    assert!(!is_current("depth = 2", "depth = 1") && !is_current("\"flags\"", "\"graph\""));
}

#[test]
fn any_name_stays_text() {
    let mut plan = Plan::from_toml(SAMPLE).unwrap();
    plan.boundaries[2].from.name = "a\"\n[[boundary]]\\ é'''".to_owned();
    let mut remarked = plan.clone();
    remarked.boundaries[0].comment = "one\rversion = 2\nchoice = 3\0".to_owned();
    assert_eq!(Plan::from_toml(&remarked.to_string()).unwrap(), plan);
}

#[test]
fn mistakes_are_named_with_their_place() {
    for (from, to, expected) in [
        ("version = 1", "version = 2\nnew = 1", "reads plans of version 1"),
        ("version = 1", "", "starts with `version = 1`"),
        ("\"overlap\"", "\"overlapp\"", "did you mean `overlap`"),
        ("drop_wait", "dropwait", "line 28, `dropwait = true`: unknown field"),
        ("choice = \"overlap\"", "", "missing field `choice`"),
        ("depth = 2", "depth = 0", "line 13"),
        ("\"32\"", "\"4x0\"", "such as 8, 4x4"),
        ("1057", "1056", "boundary 2, from `step` to `update`: boundary 1 names the same"),
        ("max_groups = 1056", "max_groups = 1\nmin_groups = 2", "`min_groups` is more"),
        ("\"flags\"", "\"tiles\"", "`apply` takes"),
    ] {
        let message = Plan::from_toml(&SAMPLE.replace(from, to)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
