//! What a source's macros may stand for. Conditions are not worked out, so every definition counts.

use std::collections::{BTreeMap, BTreeSet};

use super::text::{Line, is_in_word, split};

/// Bounds on one expansion, past which it is given up.
const MOST_STEPS: usize = 2000;
const MOST_TOKENS: usize = 1000;
const DEEPEST: usize = 32;

/// How the names begin that drivers and their compilers define.
const DRIVERS_PREFIXES: &[&str] =
    &["__", "_CL_", "cl_", "cles_", "CL_", "FP_FAST_", "POCL_", "LLVM_", "CLANG_", "NV_"];
/// How those begin that are the language's own.
const KEYWORDS: &[&str] = &[
    "__has_",
    "__is_",
    "__VA_",
    "__FILE",
    "__BASE_FILE",
    "__LINE",
    "__DATE",
    "__TIME",
    "__COUNTER",
    "__FUNCTION",
    "__PRETTY",
    "__INCLUDE",
    "__global",
    "__local",
    "__constant",
    "__private",
    "__generic",
    "__kernel",
    "__read_",
    "__write_",
    "__attribute",
    "__inline",
    "__restrict",
    "__builtin_",
];

type Tokens = Vec<String>;

#[derive(PartialEq)]
struct Definition {
    parameters: Option<Tokens>,
    body: Tokens,
}

#[derive(Default)]
pub struct Macros {
    definitions: BTreeMap<String, Vec<Definition>>,
    /// The names that options define.
    given: BTreeSet<String>,
    /// The names in conditions, and those anywhere that look like `__NAME__`.
    tested: BTreeSet<String>,
    conditions: BTreeSet<String>,
}

impl Macros {
    pub fn of_options(options: &[String]) -> Macros {
        let mut macros = Macros::default();
        for definition in options.iter().filter_map(|word| word.strip_prefix("-D")) {
            let (head, body) = definition.split_once('=').unwrap_or((definition, "1"));
            macros.define(&format!("{head} {body}"));
        }
        macros.given = macros.definitions.keys().cloned().collect();
        macros
    }

    pub fn read(&mut self, line: &Line) {
        let names =
            |code: &str| split(code).into_iter().filter(|token| token.starts_with(is_in_word));
        match line.directive() {
            Some(("define", definition)) => self.define(definition),
            Some((name, condition)) if name.starts_with("if") || name.starts_with("elif") => {
                self.tested.extend(names(condition));
                self.conditions.insert(condition.to_owned());
            }
            _ => {}
        }
        if line.code.contains("__") {
            let is_predefined = |name: &String| {
                name.starts_with("__") && name.ends_with("__") && !name.contains(char::is_lowercase)
            };
            self.tested.extend(names(&line.code).filter(is_predefined));
        }
    }

    fn define(&mut self, text: &str) {
        let (name, rest) = text.split_at(text.find(|c| !is_in_word(c)).unwrap_or(text.len()));
        let (parameters, body) = match rest.strip_prefix('(').and_then(|rest| rest.split_once(')'))
        {
            Some((list, body)) => {
                (Some(list.split(',').map(|it| it.trim().to_owned()).collect()), body)
            }
            None => (None, rest),
        };
        let definition = Definition { parameters, body: split(body.trim()) };
        let known = self.definitions.entry(name.to_owned()).or_default();
        known.extend((!known.contains(&definition)).then_some(definition));
    }

    /// The macros that the source depends on, and that it would get from its driver.
    pub fn drivers_names(&self) -> BTreeSet<String> {
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(&self.tested));
        while let Some(name) = pending.pop() {
            if reached.insert(name) {
                pending.extend(
                    self.definitions.get(name).into_iter().flatten().flat_map(|it| &it.body),
                );
            }
        }
        let mut reached: BTreeSet<String> = reached.into_iter().cloned().collect();
        if reached.contains("##") {
            let expanded = self.conditions.iter().filter_map(|it| self.expansions(it)).flatten();
            reached.extend(expanded.flat_map(|text| split(&text)));
        }
        let begins = |name: &str, prefixes: &[&str]| prefixes.iter().any(|it| name.starts_with(it));
        // What the source defines itself is mostly a header's guard.
        let is_own = |name: &str| {
            self.given.contains(name)
                || self.definitions.contains_key(name)
                    && !begins(name, &["cl_", "__opencl_", "__OPENCL_VERSION", "__OPENCL_C_"])
        };
        let is_drivers = |name: &String| {
            begins(name, DRIVERS_PREFIXES)
                && !begins(name, KEYWORDS)
                && !is_own(name)
                && (name.starts_with("__") || !name.ends_with('_'))
        };
        reached.into_iter().filter(is_drivers).collect()
    }

    /// Every text that `operand` may expand to, unless they are too many to find.
    pub fn expansions(&self, operand: &str) -> Option<BTreeSet<String>> {
        let all = self.expand(&split(operand), &mut Vec::new(), &mut { MOST_STEPS })?;
        Some(all.iter().map(|tokens| tokens.concat().trim().to_owned()).collect())
    }

    /// `active` holds the macros that are being expanded, which stand for themselves.
    fn expand(
        &self,
        tokens: &[String],
        active: &mut Vec<String>,
        steps: &mut usize,
    ) -> Option<Vec<Tokens>> {
        *steps = steps
            .checked_sub(1)
            .filter(|_| tokens.len() <= MOST_TOKENS && active.len() <= DEEPEST)?;
        let is_call = |at: usize| arguments(&tokens[at + 1..]).is_some();
        let applies = |at: &usize| {
            let definitions =
                self.definitions.get(&tokens[*at]).filter(|_| !active.contains(&tokens[*at]));
            definitions.into_iter().flatten().any(|it| it.parameters.is_none() || is_call(*at))
        };
        let Some(at) = (0..tokens.len()).find(applies) else { return Some(vec![tokens.to_vec()]) };
        let mut all = Vec::new();
        for Definition { parameters, body } in &self.definitions[&tokens[at]] {
            let (bodies, rest) = match (parameters, arguments(&tokens[at + 1..])) {
                (None, _) => (self.substitute(body, &[], &[], active, steps)?, &tokens[at + 1..]),
                (Some(names), Some((values, rest))) => {
                    (self.substitute(body, names, &values, active, steps)?, rest)
                }
                (Some(_), None) => continue,
            };
            let tails = self.expand(rest, active, steps)?;
            active.push(tokens[at].clone());
            let heads = bodies
                .iter()
                .map(|body| self.expand(body, active, steps))
                .collect::<Option<Vec<_>>>()?;
            active.pop();
            for (head, tail) in
                heads.iter().flatten().flat_map(|head| tails.iter().map(move |tail| (head, tail)))
            {
                *steps = steps.checked_sub(1)?;
                all.push([&tokens[..at], head, tail].concat());
            }
        }
        Some(all)
    }

    /// Every form of `body` with `values` for its parameters, and with `#` and `##` carried out.
    fn substitute(
        &self,
        body: &[String],
        names: &[String],
        values: &[Tokens],
        active: &mut Vec<String>,
        steps: &mut usize,
    ) -> Option<Vec<Tokens>> {
        let mut forms: Vec<Tokens> = vec![Vec::new()];
        for (at, token) in body.iter().enumerate() {
            let before = body[..at].iter().rfind(|it| *it != " ").map_or("", |it| it);
            let after = body[at + 1..].iter().find(|it| *it != " ").map_or("", |it| it);
            let value =
                names.iter().zip(values).find(|(name, _)| *name == token).map(|(_, value)| value);
            let choices = match (token.as_str(), value) {
                ("#" | "##", _) => continue,
                (" ", _) if before.starts_with('#') || after == "##" => continue,
                (_, Some(value)) if before == "#" => vec![vec![format!("\"{}\"", value.concat())]],
                (_, Some(value)) if before == "##" || after == "##" => vec![value.clone()],
                (_, Some(value)) => self.expand(value, active, steps)?,
                (_, None) => vec![vec![token.clone()]],
            };
            *steps = steps.checked_sub(forms.len() * choices.len())?;
            let joined = |(form, choice): (&Tokens, &Tokens)| match before {
                "##" => split(&[form.concat(), choice.concat()].concat()),
                _ => [&form[..], choice].concat(),
            };
            forms = forms
                .iter()
                .flat_map(|form| choices.iter().map(move |it| (form, it)))
                .map(joined)
                .collect();
        }
        Some(forms)
    }
}

/// The arguments in the brackets that start `tokens`, and what follows those.
fn arguments(tokens: &[String]) -> Option<(Vec<Tokens>, &[String])> {
    let open = tokens.iter().position(|token| token != " ").filter(|at| tokens[*at] == "(")?;
    let (mut values, mut start, mut depth) = (Vec::new(), open + 1, 0);
    for (at, token) in tokens.iter().enumerate().skip(open + 1) {
        match token.as_str() {
            "(" => depth += 1,
            "," | ")" if depth == 0 => {
                values.push(split(tokens[start..at].concat().trim()));
                start = at + 1;
                if token == ")" {
                    return Some((values, &tokens[start..]));
                }
            }
            ")" => depth -= 1,
            _ => {}
        }
    }
    None
}
