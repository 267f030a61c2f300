//! Parameters, results and the host's clock.

use dovetail_engine::Value;
use dovetail_model::{Error, Fault, FaultKind, Result, Time, suggest};
use rhai::Dynamic;

use crate::script::call::{Call, Function, integer};

/// Rises when functions are added. Scripts of every earlier version keep working.
const VERSION: u32 = 2;

pub(super) const FUNCTIONS: &[Function] = &[
    Function { usage: "param(name, default, choices?)", run: param },
    Function { usage: "seed()", run: |call| Ok((call.session.host.seed() as i64).into()) },
    Function { usage: "require(condition, message)", run: require },
    Function { usage: "require_version(version)", run: require_version },
    Function { usage: "check(condition, message?)", run: check },
    Function { usage: "report(name, value)", run: report },
    Function { usage: "note(text)", run: note },
    Function { usage: "out_of_bounds(rule)", run: out_of_bounds },
    Function { usage: "allow_instructions(count)", run: allow_instructions },
    Function { usage: "sleep_ns(duration)", run: sleep_ns },
    Function { usage: "now_ns()", run: |call| Ok(call.session.host.now().ns().into()) },
];

fn param(call: &Call) -> Result<Dynamic> {
    let (name, default) = (call.argument(0).text()?, call.argument(1));
    let spec = &call.session.script.spec;
    call.session.parameters.borrow_mut().insert(name.to_string());
    let Some(text) = spec.get(&name) else { return Ok(default.value.clone()) };
    let refuse = |cause: &str| Error::input(format!("`{}`: {name}={text}: {cause}", spec.name));
    let digits = text.replace('_', "");
    let float = digits.parse::<f64>().ok().filter(|number| number.is_finite());
    let value: Dynamic = if default.value.is_int() {
        let whole = digits.parse().ok().or_else(|| integer(&float?.into()));
        whole.ok_or_else(|| refuse("expected a whole number, as its default is one"))?.into()
    } else if default.value.is_float() {
        float.ok_or_else(|| refuse("expected a number"))?.into()
    } else if default.value.is_bool() {
        match text.to_lowercase().as_str() {
            "true" | "on" | "yes" | "1" => true.into(),
            "false" | "off" | "no" | "0" => false.into(),
            _ => return Err(refuse("expected true or false")),
        }
    } else if default.value.is_string() {
        text.into()
    } else {
        return Err(default.refuse("a number, a string, true or false"));
    };
    let Some(choices) = call.optional(2) else { return Ok(value) };
    let choices = choices.each(|choice| Ok(choice.value.clone()))?;
    let names: Vec<String> = choices.iter().map(Dynamic::to_string).collect();
    match names.iter().position(|name| name.eq_ignore_ascii_case(&value.to_string())) {
        Some(chosen) => Ok(choices[chosen].clone()),
        None => Err(refuse(&suggest(text, names.iter().map(String::as_str)))),
    }
}

fn require(call: &Call) -> Result<Dynamic> {
    match call.argument(0).flag()? {
        true => Ok(Dynamic::UNIT),
        false => Err(Error::input(call.argument(1).value)),
    }
}

fn require_version(call: &Call) -> Result<Dynamic> {
    match call.argument(0).count::<u32>(1)? {
        ..=VERSION => Ok(Dynamic::UNIT),
        newer => Err(Error::input(format!(
            "the script has version {newer}, and this Dovetail reads up to {VERSION}; install a newer one"
        ))),
    }
}

fn check(call: &Call) -> Result<Dynamic> {
    if call.argument(0).flag()? {
        return Ok(Dynamic::UNIT);
    }
    let message = call.optional(1).map_or(String::new(), |message| format!(": {}", message.value));
    Err(Fault::new(FaultKind::Check, format!("check failed{message}")).into())
}

fn report(call: &Call) -> Result<Dynamic> {
    let given = call.argument(1);
    let value = (given.value.as_int().map(Value::Integer))
        .or_else(|_| given.value.as_float().map(Value::Number))
        .or_else(|_| given.value.as_bool().map(Value::Bool))
        .or_else(|_| {
            given
                .cast::<rhai::ImmutableString>("a number, a string, true or false")
                .map(|text| Value::Text(text.into()))
        })?;
    call.session.host.report(&call.argument(0).text()?, value);
    Ok(Dynamic::UNIT)
}

fn note(call: &Call) -> Result<Dynamic> {
    call.session.host.note(&call.argument(0).text()?);
    Ok(Dynamic::UNIT)
}

fn out_of_bounds(call: &Call) -> Result<Dynamic> {
    call.session.out_of_bounds.set(call.argument(0).text()?.parse()?);
    Ok(Dynamic::UNIT)
}

fn allow_instructions(call: &Call) -> Result<Dynamic> {
    call.session.host.allow_instructions(call.argument(0).count(1)?);
    Ok(Dynamic::UNIT)
}

fn sleep_ns(call: &Call) -> Result<Dynamic> {
    let given = call.argument(0);
    let duration = given.number()?;
    if !(0.0..=1e15).contains(&duration) {
        return Err(given.refuse("nanoseconds from 0 to 1e15"));
    }
    if duration > 0.0 {
        call.announce()?;
        call.session.host.sleep(Time::from_ns(duration))?;
    }
    Ok(Dynamic::UNIT)
}
