//! From Rhai's errors to Dovetail's, with the script's file and line.

use dovetail_model::{Error, Fault, FaultKind, Limits, excerpt, suggest};
use rhai::{Dynamic, EvalAltResult, Map, ParseError, ParseErrorType, Position};

use super::sandbox::{CALL_LEVELS, NESTING};
use super::{Script, api};
use crate::error::{OpenError, place};

const TAKE_FLOATS: &[&str] =
    &["sqrt", "exp", "ln", "log", "sin", "cos", "floor", "ceiling", "round"];

pub(super) type Raised<T> = Result<T, Box<EvalAltResult>>;

/// Ends the script with `error`. No `try` catches it.
pub(super) fn terminate(error: Error, position: Position) -> Box<EvalAltResult> {
    EvalAltResult::ErrorTerminated(token(error, position), position).into()
}

/// What [`terminate`] carries.
pub(super) fn token(error: Error, position: Position) -> Dynamic {
    Dynamic::from((error, position))
}

/// The exception of a wait for a command that failed.
pub(super) fn failed_event(status: i32, position: Position) -> Box<EvalAltResult> {
    let message = format!("the host waited for a command that failed with status {status}");
    let fields = [("status".into(), i64::from(status).into()), ("message".into(), message.into())];
    EvalAltResult::ErrorRuntime(Map::from(fields).into(), position).into()
}

pub(super) fn too_many_operations(limits: Limits) -> String {
    let what = "the number of script operations";
    let refusal = Limits::refusal(what, "script_operations", limits.script_operations);
    format!("{refusal}, unless this loop is endless")
}

impl Script {
    /// A position as `file:line`.
    pub(super) fn place(&self, position: Position) -> String {
        place(&self.name, position.line())
    }
}

pub(super) fn of_syntax(script: &Script, error: &ParseError) -> OpenError {
    let cause = match error.err_type() {
        ParseErrorType::ExprTooDeep => {
            format!("expressions and blocks nest deeper than the limit of {NESTING}")
        }
        ParseErrorType::Reserved(word) => format!("`{word}` is reserved in Rhai; use another name"),
        other => other.to_string(),
    };
    let line = error.position().line().and_then(|line| script.text.lines().nth(line - 1));
    let line = line.map_or(String::new(), |line| format!("\n    {}", excerpt(line.trim())));
    let (file, cause) = (script.name.clone(), format!("{cause}{line}"));
    OpenError::Syntax { file, line: error.position().line(), cause }
}

pub(super) fn of_run(script: &Script, outer: &EvalAltResult) -> Error {
    let inner = outer.unwrap_inner();
    let mut position = inner.position().or_else(outer.position());
    let error = match inner {
        EvalAltResult::ErrorTerminated(payload, _) => {
            let Some((error, at)) = payload.clone().try_cast::<(Error, Position)>() else {
                return Error::input(inner).at(&script.name);
            };
            position = at.or_else(position);
            match &error {
                Error::Input(_) | Error::Program(Fault { kind: FaultKind::Check, .. }) => error,
                // The call during which the engine met a fault is not its cause.
                _ => return error,
            }
        }
        EvalAltResult::ErrorRuntime(thrown, _) => of_exception(thrown),
        _ => Error::input(cause(
            script,
            inner,
            matches!(outer, EvalAltResult::ErrorInFunctionCall(..)),
        )),
    };
    error.at(script.place(position))
}

fn of_exception(thrown: &Dynamic) -> Error {
    let fields = thrown.read_lock::<Map>().filter(|fields| fields.contains_key("status"));
    match fields.and_then(|fields| fields.get("message").map(Dynamic::to_string)) {
        Some(message) => {
            let message =
                format!("{message}; handle it with try and catch, or test event.failed()");
            Fault::new(FaultKind::FailedEvent, message).into()
        }
        None => Error::input(thrown),
    }
}

fn cause(script: &Script, error: &EvalAltResult, in_function: bool) -> String {
    match error {
        EvalAltResult::ErrorVariableNotFound(name, _) if in_function => format!(
            "`{name}` is not defined here; a function cannot see top-level variables, so pass it \
             as an argument, or declare it with `const` and write `global::{name}`"
        ),
        EvalAltResult::ErrorVariableNotFound(name, _) => {
            format!("`{name}` is not defined; declare it with `let`")
        }
        EvalAltResult::ErrorFunctionNotFound(signature, _) => {
            unknown_function(&signature.replace("&str | ImmutableString | String", "string"))
        }
        EvalAltResult::ErrorIndexingType(types, _) if types.starts_with("buffer") => {
            "a buffer lies on the device; get its values with queue.read(buffer)".to_owned()
        }
        EvalAltResult::ErrorDotExpr(text, _)
            if let [_, property, _, of, ..] = text.split('\'').collect::<Vec<_>>()[..]
                && functions_of(Some(of)).next().is_some() =>
        {
            unknown_function(&format!("{property} ({of})"))
        }
        EvalAltResult::ErrorModuleNotFound(..) => {
            "`import` is not available; a script is one file".to_owned()
        }
        EvalAltResult::ErrorArithmetic(what, _) if what.contains("overflow") => {
            format!("{what}; integers have 64 bits, so a size or a parameter is too large")
        }
        EvalAltResult::ErrorTooManyOperations(_) => too_many_operations(script.library.limits),
        EvalAltResult::ErrorStackOverflow(_) => {
            format!("calls nest deeper than the limit of {CALL_LEVELS}; use a loop")
        }
        _ => {
            let text = error.to_string();
            text.rsplit_once(" (line ").map_or(text.as_str(), |(cause, _)| cause).to_owned()
        }
    }
}

/// Rhai gives a signature such as `launch (queue, i64)`.
fn unknown_function(signature: &str) -> String {
    let (name, types) = signature.split_once(" (").unwrap_or((signature, ""));
    let first_type = types.split([',', ')']).next().unwrap_or_default();
    let usages: Vec<&str> =
        api::functions().filter(|f| f.name() == name).map(|f| f.usage).collect();
    if !usages.is_empty() {
        return format!("`{signature}` does not fit; write {}", usages.join(" or "));
    }
    if functions_of(Some(first_type)).next().is_some() && name.starts_with(char::is_alphabetic) {
        format!(
            "the {first_type} has no `{name}`; {}",
            suggest(name, functions_of(Some(first_type)))
        )
    } else if !name.starts_with(char::is_alphabetic) {
        format!(
            "the operator `{name}` does not apply to ({types}; convert with to_int() or to_float()"
        )
    } else if TAKE_FLOATS.contains(&name) {
        format!("`{name}` takes a float; convert with to_float()")
    } else {
        format!("there is no function `{signature}`; {}", suggest(name, functions_of(None)))
    }
}

fn functions_of(receiver: Option<&str>) -> impl Iterator<Item = &'static str> {
    api::functions().filter(move |function| function.receiver() == receiver).map(|f| f.name())
}
