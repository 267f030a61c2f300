//! `printf` (OpenCL C 1.2, 6.12.13), and CUDA's, whose values lie in memory.

use dovetail_ir::{Op, Ty, to_float};
use dovetail_model::AccessKind;

use super::call::{Call, ItemMemory};
use crate::fault::Cause;

const MAX_WIDTH: usize = 4096;
/// Once a group has printed this much, `printf` fails, as it does when a device's buffer is full.
const MAX_PRINTED: usize = 16 << 20;
const FULL: &str = "[printf: this group is past the limit of 16 MiB, and prints no more]\n";

/// Where a group prints.
pub struct Output<'a> {
    pub text: &'a mut String,
    /// What the group has printed in all its slices.
    pub bytes: &'a mut usize,
}

pub fn call(call: &Call, memory: &mut dyn ItemMemory, output: &mut Output) -> Result<u64, Cause> {
    const FAILURE: u64 = u32::MAX as u64;
    let template = string(call, memory, call.operand(0))?;
    if *output.bytes >= MAX_PRINTED {
        return Ok(FAILURE);
    }
    let operands: Vec<_> = match call.op {
        Op::PrintList => listed(call, memory, &template),
        _ => call.operands.iter().copied().zip(call.types.iter().copied()).skip(1).collect(),
    };
    let (text, succeeded) = format(&template, &operands, &mut |at| string(call, memory, at))?;
    *output.bytes += text.len();
    output.text.push_str(&text);
    if *output.bytes >= MAX_PRINTED {
        output.text.push_str(FULL);
    }
    // CUDA's gives the number of its values.
    let count = if call.op == Op::PrintList { operands.len() as u64 } else { 0 };
    Ok(if succeeded { count } else { FAILURE })
}

/// The values that `template` asks for, from the list in memory, as far as that reaches.
fn listed(call: &Call, memory: &mut dyn ItemMemory, template: &str) -> Vec<(u64, Ty)> {
    let (mut types, mut rest) = (Vec::new(), template);
    while let Some((_, after)) = rest.split_once('%') {
        rest = after;
        let mut stars = std::iter::repeat_with(|| {
            types.push(Ty::I32);
            (0, Ty::I32)
        });
        match Directive::parse(&mut rest, &mut stars) {
            Ok(Directive { conversion: '%', .. }) => {}
            Ok(directive) if directive.is_long || !"diouxXc".contains(directive.conversion) => {
                types.push(Ty::I64)
            }
            Ok(_) => types.push(Ty::I32),
            Err(_) => break,
        }
    }
    let mut end = 0u64;
    let value = |ty: Ty| {
        let start = end.next_multiple_of(ty.bytes().into());
        end = start + u64::from(ty.bytes());
        let at = call.touch(memory, (call.operand(1), start), ty.bytes(), AccessKind::Read).ok()?;
        Some((memory.read(at, ty.bytes()), ty))
    };
    types.into_iter().map_while(value).collect()
}

pub fn string(call: &Call, memory: &mut dyn ItemMemory, pointer: u64) -> Result<String, Cause> {
    let mut bytes = Vec::new();
    loop {
        let at = call.touch(memory, (pointer, bytes.len() as u64), 1, AccessKind::Read)?;
        match memory.read(at, 1) {
            0 => return Ok(String::from_utf8_lossy(&bytes).into_owned()),
            byte => bytes.push(byte as u8),
        }
    }
}

/// What `template` prints, and whether all went well. A directive that cannot be followed is named
/// in its place, and the rest of the template stands as it is.
fn format<E>(
    template: &str,
    operands: &[(u64, Ty)],
    string: &mut dyn FnMut(u64) -> Result<String, E>,
) -> Result<(String, bool), E> {
    let (mut text, mut rest, mut operands) = (String::new(), template, operands.iter().copied());
    while let Some((plain, after)) = rest.split_once('%') {
        text.push_str(plain);
        rest = after;
        let parsed = Directive::parse(&mut rest, &mut operands).and_then(|directive| {
            let count = if directive.conversion == '%' { 0 } else { directive.components };
            let values: Vec<_> = operands.by_ref().take(count).collect();
            if values.len() == count { Ok((directive, values)) } else { Err(NO_ARGUMENT) }
        });
        let (directive, values) = match parsed {
            Ok(parsed) => parsed,
            Err(problem) => {
                let directive = &after[..after.len() - rest.len()];
                return Ok((format!("{text}[printf: `%{directive}` {problem}]{rest}"), false));
            }
        };
        text.extend((directive.conversion == '%').then_some('%'));
        for (component, (bits, ty)) in values.into_iter().enumerate() {
            text.extend((component > 0).then_some(','));
            text.push_str(&match directive.conversion {
                's' => directive.string(&string(bits)?),
                _ => directive.number(bits, ty),
            });
        }
    }
    Ok((text + rest, true))
}

const NO_ARGUMENT: &str = "has no argument";

struct Directive {
    flags: String,
    width: usize,
    precision: Option<usize>,
    components: usize,
    /// What `hh` or `h` cuts an integer to.
    narrowed: Option<Ty>,
    /// Whether it takes an integer of 64 bits.
    is_long: bool,
    conversion: char,
}

/// Takes as many of `characters` from the start of `text` as stand there.
fn take<'a>(text: &mut &'a str, characters: &str) -> &'a str {
    let taken;
    (taken, *text) = text.split_at(text.find(|c| !characters.contains(c)).unwrap_or(text.len()));
    taken
}

impl Directive {
    /// Takes the directive from the start of `text`, which follows a `%`, and from `operands` what
    /// its stars stand for. Fails with what is wrong with it.
    fn parse(
        text: &mut &str,
        operands: &mut dyn Iterator<Item = (u64, Ty)>,
    ) -> Result<Directive, &'static str> {
        const DIGITS: &str = "0123456789";
        let mut flags = take(text, "-+ #0").to_owned();
        let width = take(text, "*0123456789");
        let (point, precision) = (take(text, "."), take(text, "*0123456789"));
        let components = (take(text, "v"), take(text, DIGITS));
        let length = take(text, "hlzjtL");
        let conversion = text.chars().next().filter(|c| *c != '\n');
        *text = &text[conversion.map_or(0, char::len_utf8)..];

        let unsupported = "is not supported";
        let conversion = conversion.filter(|c| "diouxXfFeEgGaAcsp%".contains(*c));
        let conversion = conversion.ok_or(unsupported)?;
        let components = match components {
            ("", _) => 1,
            ("v", count @ ("2" | "3" | "4" | "8" | "16")) => count.parse().unwrap_or(1),
            _ => return Err(unsupported),
        };
        let narrowed = match length {
            "l" if conversion == 's' => return Err(unsupported),
            "hh" => Some(Ty::I8),
            "h" => Some(Ty::I16),
            "" | "hl" | "l" | "ll" | "z" | "j" | "t" | "L" => None,
            _ => return Err(unsupported),
        };
        let mut number = |digits: &str| match digits {
            "" => Ok(0),
            "*" => operands.next().map(|(bits, _)| i64::from(bits as i32)).ok_or(NO_ARGUMENT),
            _ => digits.parse().map_err(|_| unsupported),
        };
        let (width, precision) = (number(width)?, number(precision)?);
        flags.extend((width < 0).then_some('-'));
        let precision = usize::try_from(precision).ok().filter(|_| !point.is_empty());
        let width = width.unsigned_abs() as usize;
        // A string is only ever cut by its precision.
        if width.max(precision.filter(|_| conversion != 's').unwrap_or(0)) > MAX_WIDTH {
            return Err("is past the limit of 4096 characters");
        }
        let is_long = narrowed.is_none() && !length.is_empty();
        Ok(Directive { flags, width, precision, components, narrowed, is_long, conversion })
    }

    fn pad(&self, prefix: &str, body: &str, may_fill_zeros: bool) -> String {
        let room = self.width.saturating_sub(prefix.len() + body.len());
        match &self.flags {
            flags if flags.contains('-') => format!("{prefix}{body}{}", " ".repeat(room)),
            flags if flags.contains('0') && may_fill_zeros => {
                format!("{prefix}{}{body}", "0".repeat(room))
            }
            _ => format!("{}{prefix}{body}", " ".repeat(room)),
        }
    }

    fn string(&self, text: &str) -> String {
        self.pad(
            "",
            &text.chars().take(self.precision.unwrap_or(usize::MAX)).collect::<String>(),
            false,
        )
    }

    fn sign(&self, negative: bool) -> &'static str {
        let asked = ["+", " "].into_iter().find(|sign| self.flags.contains(sign));
        if negative { "-" } else { asked.unwrap_or("") }
    }

    fn number(&self, bits: u64, ty: Ty) -> String {
        let text = match self.conversion.to_ascii_lowercase() {
            'c' => self.pad("", &char::from(bits as u8).to_string(), false),
            'p' => self.pad("0x", &format!("{bits:x}"), false),
            'f' | 'e' | 'g' | 'a' => self.float(to_float(ty, bits)),
            _ => self.integer(bits, self.narrowed.unwrap_or(ty)),
        };
        if self.conversion.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
    }

    fn integer(&self, bits: u64, ty: Ty) -> String {
        let (bits, alternate) = (bits & ty.mask(), self.flags.contains('#') && bits != 0);
        let (prefix, digits) = match self.conversion {
            'd' | 'i' => {
                (self.sign(ty.signed(bits) < 0), ty.signed(bits).unsigned_abs().to_string())
            }
            'o' => ("", format!("{}{bits:o}", if alternate { "0" } else { "" })),
            'u' => ("", bits.to_string()),
            _ => (if alternate { "0x" } else { "" }, format!("{bits:x}")),
        };
        let digits = if (bits, self.precision) == (0, Some(0)) { "" } else { &digits };
        self.pad(
            prefix,
            &format!("{digits:0>0$}", self.precision.unwrap_or(0)),
            self.precision.is_none(),
        )
    }

    fn float(&self, number: f64) -> String {
        let (sign, size) = (self.sign(number.is_sign_negative()), number.abs());
        if !size.is_finite() {
            return self.pad(sign, if size.is_nan() { "nan" } else { "inf" }, false);
        }
        let (precision, alternate) = (self.precision.unwrap_or(6), self.flags.contains('#'));
        let scientific = |precision: usize| {
            let text = format!("{size:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            (digits.to_owned(), Some(exponent.parse::<i32>().unwrap_or(0)))
        };
        let (mut digits, exponent) = match self.conversion.to_ascii_lowercase() {
            'a' => return self.pad(&format!("{sign}0x"), &hexadecimal(size, self.precision), true),
            'f' => (format!("{size:.precision$}"), None),
            'e' => scientific(precision),
            _ => match scientific(precision.max(1) - 1) {
                (_, Some(exponent)) if (-4..precision.max(1) as i32).contains(&exponent) => {
                    (format!("{size:.0$}", (precision.max(1) as i32 - 1 - exponent) as usize), None)
                }
                other => other,
            },
        };
        if self.conversion.eq_ignore_ascii_case(&'g') && !alternate && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        digits.extend((alternate && !digits.contains('.')).then_some('.'));
        digits.extend(exponent.map(|exponent| format!("e{exponent:+03}")));
        self.pad(sign, &digits, true)
    }
}

fn hexadecimal(size: f64, precision: Option<usize>) -> String {
    const DIGITS: usize = 13;
    let biased = (size.to_bits() >> 52) as i32;
    let exponent = if size == 0.0 { 0 } else { biased.max(1) - 1023 };
    let significand = size.to_bits() & ((1 << 52) - 1) | u64::from(biased > 0) << 52;
    let unit = (1u64 << (4 * DIGITS.saturating_sub(precision.unwrap_or(DIGITS)))) as f64;
    let rounded = ((significand as f64 / unit).round_ties_even() * unit) as u64;
    let fraction = format!("{:013x}", rounded & ((1 << 52) - 1));
    let fraction = format!("{:0<1$}", fraction.trim_end_matches('0'), precision.unwrap_or(0));
    format!(
        "{}{}{fraction}p{exponent:+}",
        rounded >> 52,
        if fraction.is_empty() { "" } else { "." }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(template: &str, numbers: &[i64]) -> (String, bool) {
        let operands: Vec<_> = numbers.iter().map(|number| (*number as u64, Ty::I64)).collect();
        format::<()>(template, &operands, &mut |_| Ok("abcdef".to_owned())).unwrap()
    }

    #[test]
    fn lengths_and_stars_mean_what_they_do_in_c() {
        let numbers = [1 << 40, -2, -3, 255, 4, 7, -4, 7, 6, 3, 7, -1, 7, 2, 0];
        let (text, succeeded) = printed("%zu %td %jd %llx|%*d|%*d|%*.*d|%.*d|%.*s|%%", &numbers);
        assert_eq!((&*text, succeeded), ("1099511627776 -2 -3 ff|   7|7   |   007|7|ab|%", true));
    }

    #[test]
    fn what_cannot_be_printed_is_named_in_its_line() {
        for (template, expected) in [
            ("a %d %n b\n", "a 1 [printf: `%n` is not supported] b\n"),
            ("%d %*d\n", "1 [printf: `%*d` has no argument]\n"),
            ("%v2hld\n", "[printf: `%v2hld` has no argument]\n"),
            ("%5000d", "[printf: `%5000d` is past the limit of 4096 characters]"),
            ("100%\n", "100[printf: `%` is not supported]\n"),
        ] {
            assert_eq!(printed(template, &[1]), (expected.to_owned(), false));
        }
    }
}
