//! Asks a driver which macros it defines and how it reads quotes. No query tells, so a kernel does.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use super::driver;
use super::locks::lock;
use super::log::Handle;
use super::source::{DoubleQuotes, Quoting};

const ANSWER_BYTES: usize = 1 << 16;

/// The value of each macro, or `None` for one that is not defined.
type Values = BTreeMap<String, Option<String>>;

/// By device and options.
static KNOWN: Mutex<BTreeMap<(Handle, String), Values>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy)]
pub struct Compiler {
    pub context: Handle,
    pub device: Handle,
}

impl Compiler {
    pub unsafe fn quoting(self, options: &str) -> Quoting {
        let seen = |quote: char| {
            let (name, probe) = ("QUOTED".to_owned(), format!("-DQUOTED=1{quote}1{quote}"));
            let values =
                options.contains(quote).then(|| self.values(&[name.clone()].into(), probe));
            values??.remove(&name)?
        };
        let double = match seen('"').as_deref() {
            Some("1 1") => DoubleQuotes::BecomeSpaces,
            Some("1\"1\"") => DoubleQuotes::Stay,
            _ => DoubleQuotes::Vanish,
        };
        Quoting { double, strips_single: seen('\'').as_deref() == Some("11") }
    }

    /// The `-D` and `-U` that give `names` what they have under `options`.
    pub unsafe fn macros(
        self,
        names: &BTreeSet<String>,
        options: &[String],
    ) -> Option<Vec<String>> {
        let standard: Vec<&str> =
            options.iter().map(String::as_str).filter(|it| it.starts_with("-cl-")).collect();
        let values = self.values(names, standard.join(" "))?;
        // Any other value is a piece of the driver's own header, which would mean nothing elsewhere.
        let is_number = |value: &str| {
            let digits = value.trim_matches(['(', ')', '-']);
            digits.chars().all(|c| c.is_ascii_alphanumeric())
                && !digits.starts_with(char::is_alphabetic)
        };
        let option = |(name, value): (String, Option<String>)| match value {
            Some(value) => is_number(&value).then(|| format!("-D{name}={value}")),
            None => Some(format!("-U{name}")),
        };
        Some(values.into_iter().filter_map(option).collect())
    }

    unsafe fn values(self, names: &BTreeSet<String>, options: String) -> Option<Values> {
        let key = (self.device, options);
        let mut known = lock(&KNOWN).get(&key).cloned().unwrap_or_default();
        let missing: Vec<&String> =
            names.iter().filter(|name| !known.contains_key(*name)).collect();
        if !missing.is_empty() {
            let answer = self.run(&source(&missing), &key.1)?;
            known.extend(missing.into_iter().map(|name| (name.clone(), None)));
            let lines = answer.lines().filter_map(|line| line.strip_suffix(')')?.split_once('('));
            known.extend(
                lines.map(|(name, value)| (name.to_owned(), Some(value.trim().to_owned()))),
            );
            lock(&KNOWN).insert(key, known.clone());
        }
        known.retain(|name, _| names.contains(name));
        Some(known)
    }

    /// The text that the kernel in `source` writes.
    unsafe fn run(self, source: &str, options: &str) -> Option<String> {
        let (Compiler { context, device }, options) = (self, CString::new(options).ok()?);
        let program =
            driver::create_program(context, 1, &source.as_ptr(), &source.len(), null_mut());
        driver::build(program, 1, &device, options.as_ptr(), 0, 0);
        let kernel = driver::create_kernel(program, c"dovetail_macros".as_ptr(), null_mut());
        let queue = driver::create_queue(context, device, 0, null_mut());
        let buffer = driver::create_buffer(context, 0, ANSWER_BYTES, 0, null_mut());
        let mut bytes = vec![0; ANSWER_BYTES];
        let has_run = ![kernel, queue, buffer].contains(&0)
            && driver::set_argument(kernel, 0, size_of::<Handle>(), &buffer) == 0
            && driver::launch(queue, kernel, 1, 0, &1, &1, 0, 0, 0) == 0
            && driver::read(
                queue,
                buffer,
                1,
                0,
                ANSWER_BYTES,
                bytes.as_mut_ptr(),
                0,
                null(),
                null_mut(),
            ) == 0;
        driver::release_memory(buffer);
        driver::release_queue(queue);
        driver::release_kernel(kernel);
        driver::release_program(program);
        bytes.truncate(bytes.iter().position(|byte| *byte == 0)?);
        has_run.then(|| String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// A kernel that writes a line `NAME(value)` for each of `names` that is defined.
fn source(names: &[&String]) -> String {
    let line =
        |name: &&String| format!("#ifdef {name}\n\"{name}\" VALUE({name}) \"\\n\"\n#endif\n");
    format!(
        "#define TEXT(x) #x
#define VALUE(x) TEXT((x))
__constant char answer[] = \"\\n\"
{};
__kernel void dovetail_macros(__global char* out) {{
    for (int i = 0; i < (int)sizeof(answer) && i < {ANSWER_BYTES}; i++) out[i] = answer[i];
}}
",
        names.iter().map(line).collect::<String>()
    )
}
