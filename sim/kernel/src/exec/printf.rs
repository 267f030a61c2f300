//! `printf` (OpenCL C 1.2, 6.12.13).

use dovetail_model::AccessKind;

use super::{Halt, Run, Step};
use crate::bytecode::Call;
use crate::ir::{Ty, to_float};

const MAX_WIDTH: usize = 4096;
/// Once a group has printed this much, `printf` fails, as it does when a device's buffer is full.
const MAX_PRINTED: usize = 16 << 20;

impl Run<'_> {
    pub fn printf(&mut self, call: &Call, lane: usize) -> Step {
        let format = self.string(call, self.operand(call, 0, lane), lane)?;
        let operand = |index: usize| (self.operand(call, index, lane), call.args[index].1);
        let mut operands = (1..call.args.len()).map(operand).collect::<Vec<_>>().into_iter();
        let (mut text, mut rest) = (String::new(), format.as_str());
        let mut complete = self.frame.printed < MAX_PRINTED;
        while let Some((plain, after)) = rest.split_once('%').filter(|_| complete) {
            text.push_str(plain);
            let Some((directive, after)) = Directive::parse(after) else {
                complete = false;
                break;
            };
            rest = after;
            for component in 0..directive.components {
                text.push_str(if component > 0 { "," } else { "" });
                match (
                    directive.conversion,
                    if directive.conversion == '%' { None } else { operands.next() },
                ) {
                    ('%', _) => text.push('%'),
                    ('s', Some((pointer, _))) => {
                        text.push_str(&directive.string(&self.string(call, pointer, lane)?))
                    }
                    (_, Some((bits, ty))) => text.push_str(&directive.number(bits, ty)),
                    (_, None) => complete = false,
                }
            }
        }
        if complete {
            self.frame.printed += text.len() + rest.len();
            self.printed.extend([&text, rest]);
        }
        self.frame.strand.registers.put(
            call.results[0],
            lane,
            if complete { 0 } else { u32::MAX.into() },
        );
        Ok(())
    }

    fn string(&mut self, call: &Call, pointer: u64, lane: usize) -> Result<String, Halt> {
        let mut bytes = Vec::new();
        loop {
            let pointers = (pointer, pointer.wrapping_add(bytes.len() as u64));
            let spot = self.traced_spot(call, lane, pointers, 1, AccessKind::Read)?;
            match self.read(spot, 1) {
                0 => return Ok(String::from_utf8_lossy(&bytes).into_owned()),
                byte => bytes.push(byte as u8),
            }
        }
    }
}

struct Directive<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    components: usize,
    /// What `hh` or `h` cuts an integer to.
    narrowed: Option<Ty>,
    conversion: char,
}

impl Directive<'_> {
    /// The directive at the start of `text`, which follows a `%`, and the rest.
    fn parse(mut text: &str) -> Option<(Directive<'_>, &str)> {
        let mut take = |characters: &str| {
            let (taken, rest) = text
                .split_at(text.len() - text.trim_start_matches(|c| characters.contains(c)).len());
            text = rest;
            taken
        };
        let number = |digits: &str| digits.parse().unwrap_or(0usize).min(MAX_WIDTH);
        let (flags, width) = (take("-+ #0"), number(take("0123456789")));
        let precision = (take(".") == ".").then(|| number(take("0123456789")));
        let components = if take("v") == "v" { number(take("0123456789")) } else { 1 };
        let narrowed = [("hh", Ty::I8), ("h", Ty::I16)].into_iter();
        let length = take("hl");
        let narrowed = narrowed.filter(|(name, _)| *name == length).map(|(_, ty)| ty).next_back();
        let conversion = text.chars().next().filter(|c| "diouxXfFeEgGaAcsp%".contains(*c))?;
        Some((Directive { flags, width, precision, components, narrowed, conversion }, &text[1..]))
    }

    fn pad(&self, prefix: &str, body: &str, may_fill_zeros: bool) -> String {
        let room = self.width.saturating_sub(prefix.len() + body.len());
        match self.flags {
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
