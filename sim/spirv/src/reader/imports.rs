//! Functions that a module calls and does not define: those that the compiler keeps from the
//! translator, and those of C's library to which `clang` lowers some of its built-ins.

use dovetail_ir::{Atomic, Combine, Conversion, Number, Op, Pure, Rounding, Ty, Values};

use super::names::{IMPORTED, REFUSED};
use super::translator::{Translator, one};
use super::words::{Instruction, Result};

/// The functions of C that mean the same in OpenCL, and have a form for floats that ends in `f`.
const C_MATHS: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 exp2 \
    expm1 fdim fmod frexp hypot ilogb ldexp lgamma log log10 log1p log2 logb modf nextafter pow \
    remainder remquo sin sinh sqrt tan tanh tgamma";

/// Whether the built-in with this mangled name must be kept from the translator.
pub fn is_imported(mangled: &str) -> bool {
    ExplicitConversion::parse(mangled).is_some() || is_float_exchange(mangled)
}

/// The name of a function, and the codes of its parameters' types.
fn demangle(mangled: &str) -> Option<(&str, &str)> {
    let rest = mangled.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// Before version 19 the translator crashes on these.
fn is_float_exchange(mangled: &str) -> bool {
    demangle(mangled).is_some_and(|(name, parameters)| {
        let form = name.strip_prefix("atomic_compare_exchange_").unwrap_or_default();
        ["strong", "weak"].contains(&form.trim_end_matches("_explicit"))
            && ["_Atomicf", "_Atomicd"].iter().any(|ty| parameters.contains(ty))
    })
}

/// A `convert_` function that saturates or names a rounding mode (OpenCL C 1.2, 6.2.3).
struct ExplicitConversion {
    conversion: Conversion,
    saturates: bool,
}

impl ExplicitConversion {
    fn parse(mangled: &str) -> Option<ExplicitConversion> {
        let (name, parameter) = demangle(mangled)?;
        let (target, modes) = name.strip_prefix("convert_")?.split_once('_')?;
        let to = match target.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "char" | "short" | "int" | "long" => Number::Signed,
            "uchar" | "ushort" | "uint" | "ulong" => Number::Unsigned,
            "half" | "float" | "double" => Number::Float,
            _ => return None,
        };
        // A vector of four floats is `Dv4_f`.
        let from = match parameter.rsplit('_').next()? {
            "c" | "a" | "s" | "i" | "l" => Number::Signed,
            "h" | "t" | "j" | "m" => Number::Unsigned,
            "Dh" | "f" | "d" => Number::Float,
            _ => return None,
        };
        let plain = Conversion::plain(from, to);
        let rounding = match modes.strip_prefix("sat_").unwrap_or(modes) {
            "sat" => plain.rounding,
            "rte" => Rounding::Nearest,
            "rtz" => Rounding::Zero,
            "rtp" => Rounding::Up,
            "rtn" => Rounding::Down,
            _ => return None,
        };
        let conversion = Conversion { rounding, ..plain };
        Some(ExplicitConversion { conversion, saturates: modes.starts_with("sat") })
    }
}

impl Translator<'_> {
    /// The result of the call `inst`, if it is of a function without a body that is known here.
    pub fn import(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let (module, callee) = (self.module, inst.word(2)?);
        if module.body(callee)?.first.is_some() {
            return Ok(None);
        }
        let name = module.notes(callee).name.as_str();
        let Some(name) = name.strip_prefix(IMPORTED) else { return self.c_library(inst, name) };
        if let Some(explicit) = ExplicitConversion::parse(name) {
            return self.explicit_conversion(inst, &explicit).map(Some);
        }
        if is_float_exchange(name) {
            return self.compare_exchange(inst).map(Some);
        }
        match name.split_once('.') {
            Some(("llvm", intrinsic)) => self.intrinsic(inst, intrinsic).map(Some),
            Some(("null", _)) => Ok(Some(one(self.f.constant(Ty::I64, u64::MAX)))),
            Some(("fence", _)) => {
                self.emit(Op::Fence, Ty::Bool, &[]);
                Ok(Some(Values::new()))
            }
            _ => match name.strip_prefix(REFUSED).and_then(|rest| rest.split_once('.')) {
                Some((_, what)) => Err(self.unsupported(what)),
                None => Ok(None),
            },
        }
    }

    fn explicit_conversion(
        &mut self,
        inst: Instruction,
        it: &ExplicitConversion,
    ) -> Result<Values> {
        let Conversion { from, to, .. } = it.conversion;
        let wraps = !it.saturates && from != Number::Float && to != Number::Float;
        self.each(inst, inst.from(3), &|t, ty, [value, ..]| match from {
            _ if from == to && t.f[value].ty == ty => value,
            Number::Signed if wraps => t.resize(value, ty, Pure::SExt),
            Number::Unsigned if wraps => t.resize(value, ty, Pure::ZExt),
            _ => t.emit(Op::Pure(Pure::Convert(it.conversion)), ty, &[value]),
        })
    }

    /// C11's comparing exchange: `(object, pointer to the expected value, new value, ...)`.
    fn compare_exchange(&mut self, inst: Instruction) -> Result<Values> {
        let (object, place) = self.target(inst.word(3)?, &[])?;
        let (holder, held) = self.target(inst.word(4)?, &[])?;
        let new = self.scalar(inst.word(5)?)?;
        let ty = self.f[new].ty;
        let expected = self.load(holder, held, ty);
        let old =
            self.emit(Op::Atomic(Atomic::CompareExchange, place), ty, &[object, new, expected]);
        self.store(holder, held, old);
        Ok(one(self.op(Pure::Eq, &[old, expected])))
    }

    fn c_library(&mut self, inst: Instruction, name: &str) -> Result<Option<Values>> {
        if let Some((operation, "1" | "2" | "4" | "8")) =
            name.strip_prefix("__atomic_").and_then(|rest| rest.rsplit_once('_'))
        {
            return self.c_atomic(inst, operation);
        }
        let mut known = C_MATHS.split_whitespace();
        match known.find(|it| matches!(name.strip_prefix(it), Some("" | "f"))) {
            Some(name) if !inst.from(3).is_empty() && self.holds_floats(inst.word(3)?)? => {
                self.named_function(inst, name, inst.from(3))
            }
            _ => Ok(None),
        }
    }

    /// What older compilers make of `__atomic_fetch_add` and its kin.
    fn c_atomic(&mut self, inst: Instruction, operation: &str) -> Result<Option<Values>> {
        const VOLATILE: u32 = 1;
        let kind = match operation {
            "compare_exchange" => return self.compare_exchange(inst).map(Some),
            "load" => {
                let (address, place) = self.target(inst.word(3)?, &[VOLATILE])?;
                return Ok(Some(one(self.load(address, place, self.shape(inst)?.0))));
            }
            "store" => {
                let (address, place) = self.target(inst.word(3)?, &[VOLATILE])?;
                let value = self.scalar(inst.word(4)?)?;
                self.store(address, place, value);
                return Ok(Some(Values::new()));
            }
            "exchange" => Atomic::Exchange,
            "fetch_add" | "fetch_sub" => Atomic::Apply(Combine::Add),
            "fetch_and" => Atomic::Apply(Combine::And),
            "fetch_or" => Atomic::Apply(Combine::Or),
            "fetch_xor" => Atomic::Apply(Combine::Xor),
            "fetch_min" => Atomic::Apply(Combine::SMin),
            "fetch_max" => Atomic::Apply(Combine::SMax),
            "fetch_umin" => Atomic::Apply(Combine::UMin),
            "fetch_umax" => Atomic::Apply(Combine::UMax),
            _ => return Ok(None),
        };
        if self.holds_floats(inst.word(4)?)? {
            return Ok(None);
        }
        let ((address, place), value) =
            (self.target(inst.word(3)?, &[])?, self.scalar(inst.word(4)?)?);
        let value = if operation == "fetch_sub" { self.negate(value) } else { value };
        Ok(Some(one(self.emit(Op::Atomic(kind, place), self.f[value].ty, &[address, value]))))
    }
}
