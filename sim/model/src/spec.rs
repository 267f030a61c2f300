//! The grammar `NAME[:key=value,...]` that names a workload, a policy or a device.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result, suggest};

/// A name or a path, with settings.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spec {
    /// What comes before the colon.
    pub name: String,
    /// The keys and their values, in the order given. No key stands twice.
    pub settings: Vec<(String, String)>,
}

impl Spec {
    /// `name`, whatever it holds, without settings.
    pub fn named(name: &str) -> Spec {
        Spec { name: name.to_owned(), settings: Vec::new() }
    }

    /// The value given for `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.settings.iter().find(|(given, _)| given == key).map(|(_, value)| value.as_str())
    }

    /// This spec with `key` set to `value`.
    pub fn with(mut self, key: &str, value: impl fmt::Display) -> Spec {
        match self.settings.iter_mut().find(|(given, _)| given == key) {
            Some((_, old)) => *old = value.to_string(),
            None => self.settings.push((key.to_owned(), value.to_string())),
        }
        self
    }

    /// Refuses a key that is not among `known`.
    pub fn expect_keys<'a>(&self, known: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let known: Vec<&str> = known.into_iter().collect();
        match self.settings.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            Some((key, _)) => Err(Error::input(format!(
                "`{}` has no parameter `{key}`; {}",
                self.name,
                suggest(key, known)
            ))),
            None => Ok(()),
        }
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Spec> {
        let refuse = |cause: String| {
            Err(Error::input(format!("`{text}`: {cause}; write NAME or NAME:key=value,key=value")))
        };
        // A colon that a path separator follows, as after a drive letter, is part of a path.
        let head = &text[..text.find('=').unwrap_or(text.len())];
        let colon = head.rfind(':').filter(|&at| !head[at..].contains(['/', '\\']));
        let (name, rest) = colon.map_or((text, ""), |at| (&text[..at], &text[at + 1..]));
        let mut spec = Spec::named(name.trim());
        if spec.name.is_empty() {
            return refuse("the name is missing".to_owned());
        }
        for setting in rest.split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            let (key, value) = (key.trim(), value.trim());
            if key.is_empty() || value.is_empty() {
                return refuse(format!("`{setting}` is not key=value"));
            }
            if spec.get(key).is_some() {
                return refuse(format!("`{key}` is set twice"));
            }
            spec.settings.push((key.to_owned(), value.to_owned()));
        }
        Ok(spec)
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        for (index, (key, value)) in self.settings.iter().enumerate() {
            write!(f, "{}{key}={value}", if index == 0 { ':' } else { ',' })?;
        }
        Ok(())
    }
}

/// A key that a policy, a workload or a device takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// The key.
    pub name: String,
    /// The value where none is given.
    pub default: String,
    /// One line on what it means.
    pub help: String,
    /// Values that `sim tune` tries. With none it keeps the default.
    pub candidates: Vec<String>,
}

/// Reads the keys of a [`Spec`]. Reading a key declares it, so that its name, default and help
/// stand once, beside its use.
#[derive(Debug)]
pub struct Settings {
    spec: Spec,
    declared: Vec<Parameter>,
}

impl Settings {
    /// A reader of `spec`.
    pub fn new(spec: Spec) -> Settings {
        Settings { spec, declared: Vec::new() }
    }

    /// Whether the user set `key`.
    pub fn is_set(&self, key: &str) -> bool {
        self.spec.get(key).is_some()
    }

    /// The value of `key`, as `parse` reads it. `parse` fails with what it expected.
    pub fn parsed<T>(
        &mut self,
        key: &str,
        default: impl fmt::Display,
        help: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T> {
        let default = default.to_string();
        let text = self.spec.get(key).unwrap_or(&default);
        let value = parse(text)
            .map_err(|cause| Error::input(format!("`{}`: {key}={text}: {cause}", self.spec.name)));
        self.declared.retain(|parameter| parameter.name != key);
        self.declared.push(Parameter {
            name: key.to_owned(),
            default,
            help: help.to_owned(),
            candidates: Vec::new(),
        });
        value
    }

    /// A whole number, 1 or more.
    pub fn count(&mut self, key: &str, default: u32, help: &str) -> Result<u32> {
        self.parsed(key, default, help, |text| {
            let count = text.parse().ok().filter(|&count| count > 0);
            count.ok_or_else(|| format!("expected a whole number from 1 to {}", u32::MAX))
        })
    }

    /// A number within `range`.
    pub fn number(
        &mut self,
        key: &str,
        default: f64,
        range: std::ops::RangeInclusive<f64>,
        help: &str,
    ) -> Result<f64> {
        self.parsed(key, default, help, |text| {
            let number = text.parse().ok().filter(|number| range.contains(number));
            number.ok_or_else(|| {
                format!("expected a number from {} to {}", range.start(), range.end())
            })
        })
    }

    /// One of `choices`, by name.
    pub fn choice<T: Copy>(
        &mut self,
        key: &str,
        default: &str,
        choices: &[(&str, T)],
        help: &str,
    ) -> Result<T> {
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        self.parsed(key, default, &format!("{help} ({})", names.join(", ")), |text| {
            let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
            chosen.map(|(_, value)| *value).ok_or_else(|| suggest(text, names.iter().copied()))
        })
    }

    /// Names the values of the declared `key` that `sim tune` should try.
    pub fn tune(&mut self, key: &str, candidates: &[&str]) {
        if let Some(parameter) = self.declared.iter_mut().find(|parameter| parameter.name == key) {
            parameter.candidates = candidates.iter().map(|&value| value.to_owned()).collect();
        }
    }

    /// Refuses any key that was given and never read, and gives the parameters that were.
    pub fn finish(self) -> Result<Vec<Parameter>> {
        self.spec.expect_keys(self.declared.iter().map(|parameter| parameter.name.as_str()))?;
        Ok(self.declared)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn paths_may_hold_colons() {
        let spec: Spec = r"C:\work\mine.rhai:n=512, file=D:\a.npy".parse().unwrap();
        assert_eq!(spec.name, r"C:\work\mine.rhai");
        assert_eq!((spec.get("n"), spec.get("file")), (Some("512"), Some(r"D:\a.npy")));
        assert_eq!("a:b/mine.rhai".parse::<Spec>().unwrap().name, "a:b/mine.rhai");
    }

    #[test]
    fn mistakes_are_named() {
        let message = |text: &str| text.parse::<Spec>().unwrap_err().to_string();
        assert!(message("dag:window").contains("`window` is not key=value"));
        assert!(message("dag:a=1,a=2").contains("`a` is set twice"));
        assert!(message(":a=1").contains("name is missing"));
    }

    #[test]
    fn a_key_that_nothing_reads_is_refused() {
        let mut settings = Settings::new("tiles:sise=4".parse().unwrap());
        assert_eq!(settings.count("size", 8, "").unwrap(), 8);
        assert!(settings.finish().unwrap_err().to_string().contains("did you mean `size`"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4096, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_parses_prints_as_itself(text in "[aé/ ]{0,3}:?[ab:=,é/ ]{0,10}") {
            if let Ok(spec) = text.parse::<Spec>() && !spec.name.contains([':', '=']) {
                prop_assert_eq!(spec.to_string().parse::<Spec>().unwrap(), spec);
            }
        }
    }
}
