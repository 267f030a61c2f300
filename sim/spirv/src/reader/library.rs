//! The built-in functions of the `OpenCL.std` instruction set.

use std::f64::consts::PI;

use dovetail_ir::{Conversion, Math, Number, Op, Place, Pure, Rounding, Ty, Value, Values};
use spirv::{Op as Spv, OpenclStd100Op as Cl};

use super::arithmetic::Component;
use super::module::{Id, Kind};
use super::translator::{Translator, one};
use super::words::{Instruction, Result, malformed};

impl<'m> Translator<'m> {
    pub fn library(&mut self, inst: Instruction) -> Result<Option<Values>> {
        if inst.op != Spv::ExtInst {
            return Ok(None);
        }
        let set = self.module.instruction_sets.get(&inst.word(2)?).map_or("", |name| name);
        if set.contains("Debug") || set.starts_with("NonSemantic") {
            return Ok(Some(Values::new()));
        }
        let number = inst.word(3)?;
        let Some(function) = Cl::from_u32(number).filter(|_| set == "OpenCL.std") else {
            return Err(self.unsupported(format!("instruction {number} of the set `{set}`")));
        };
        let name = format!("{function:?}");
        // The translator makes one of these of any function of that name that is only declared.
        if Math::named(&name).is_some() && !self.holds_floats(inst.word(4)?)? {
            return Err(self.unsupported(format!("calling `{name}`, which is never defined,")));
        }
        let approximate = name.strip_prefix("native_").or(name.strip_prefix("half_"));
        self.relaxed |= approximate.is_some() || name.starts_with("fast_");
        let result = self.function(inst, function, approximate.unwrap_or(&name));
        self.relaxed = self.module.flags.relaxed_maths;
        result.map(Some)
    }

    /// Whether `id` is a floating-point number or a vector of them.
    pub fn holds_floats(&mut self, id: Id) -> Result<bool> {
        let ty = self.item(id)?.ty;
        let ty = if let Kind::Vector(element, _) = self.module.ty(ty)?.kind { element } else { ty };
        Ok(matches!(self.module.ty(ty)?.kind, Kind::Float(_)))
    }

    pub fn function(&mut self, inst: Instruction, function: Cl, name: &str) -> Result<Values> {
        let ids = inst.from(4);
        if let Some((first, second)) = two_results(function) {
            let (pointer, ids) =
                ids.split_last().ok_or_else(|| malformed("no pointer is given"))?;
            let seconds = self.each(inst, ids, &|t, _, args| second(t, args))?;
            let (address, place) = self.target(*pointer, &[])?;
            self.store_run(address, place, &seconds);
            return self.each(inst, ids, &|t, _, args| first(t, args));
        }
        if let Some(op) = direct(function).or(Math::named(name).map(Pure::Math)) {
            return self.each(inst, ids, &|t, _, args| t.op(op, &args[..op.arity()]));
        }
        let nested = |inner, outer| {
            move |t: &mut Self, _, [a, b, c]: [Value; 3]| {
                let first = t.op(inner, &[a, b]);
                t.op(outer, &[first, c])
            }
        };
        let difference = |larger, smaller| {
            move |t: &mut Self, _, [a, b, _]: [Value; 3]| {
                let ordered = [t.op(larger, &[a, b]), t.op(smaller, &[a, b])];
                t.op(Pure::Sub, &ordered)
            }
        };
        let mean = |shift, common, combine| {
            move |t: &mut Self, _, [a, b, _]: [Value; 3]| {
                let differing = t.op(Pure::Xor, &[a, b]);
                let halves = [t.op(common, &[a, b]), t.with_constant(shift, differing, 1)];
                t.op(combine, &halves)
            }
        };
        let scaled = |factor| {
            move |t: &mut Self, ty, [a, ..]: [Value; 3]| {
                let factor = t.float(ty, factor);
                t.op(Pure::FMul, &[a, factor])
            }
        };
        let is_vector = self.module.ty(inst.word(0)?)?.scalars > 1;
        let make: Component = match function {
            Cl::fclamp => &nested(Pure::FMax, Pure::FMin),
            Cl::s_clamp => &nested(Pure::SMax, Pure::SMin),
            Cl::u_clamp => &nested(Pure::UMax, Pure::UMin),
            Cl::s_mad_hi => &nested(Pure::SMulHi, Pure::Add),
            Cl::u_mad_hi => &nested(Pure::UMulHi, Pure::Add),
            Cl::s_mad24 | Cl::u_mad24 => &nested(Pure::Mul, Pure::Add),
            Cl::s_abs_diff => &difference(Pure::SMax, Pure::SMin),
            Cl::u_abs_diff => &difference(Pure::UMax, Pure::UMin),
            Cl::s_hadd => &mean(Pure::AShr, Pure::And, Pure::Add),
            Cl::u_hadd => &mean(Pure::LShr, Pure::And, Pure::Add),
            Cl::s_rhadd => &mean(Pure::AShr, Pure::Or, Pure::Sub),
            Cl::u_rhadd => &mean(Pure::LShr, Pure::Or, Pure::Sub),
            Cl::degrees => &scaled(180.0 / PI),
            Cl::radians => &scaled(PI / 180.0),
            Cl::u_abs => &|_, _, [a, ..]| a,
            Cl::s_abs => &|t, _, [a, ..]| {
                let negated = t.negate(a);
                t.op(Pure::SMax, &[a, negated])
            },
            Cl::s_upsample | Cl::u_upsample => &|t, ty, [high, low, _]| {
                let [high, low] = [high, low].map(|half| t.resize(half, ty, Pure::ZExt));
                let high = t.with_constant(Pure::Shl, high, (ty.bits() / 2).into());
                t.op(Pure::Or, &[high, low])
            },
            Cl::native_recip | Cl::half_recip => &|t, ty, [a, ..]| {
                let one = t.float(ty, 1.0);
                t.op(Pure::FDiv, &[one, a])
            },
            Cl::nan => &|t, ty, _| t.float(ty, f64::NAN),
            Cl::copysign => &|t, ty, [a, b, _]| {
                let sign = t.f.constant(ty, 1 << (ty.bits() - 1));
                t.select_bits([a, b, sign])
            },
            Cl::bitselect => &|t, _, args| t.select_bits(args),
            Cl::select => &|t, _, [a, b, c]| {
                let chosen = t.with_constant(if is_vector { Pure::SLt } else { Pure::Ne }, c, 0);
                t.op(Pure::Select, &[chosen, b, a])
            },
            Cl::mix => &|t, _, [x, y, share]| {
                let distance = t.op(Pure::FSub, &[y, x]);
                t.op(Pure::Fma, &[distance, share, x])
            },
            Cl::step => &|t, ty, [edge, x, _]| {
                let choice = [t.op(Pure::FLt, &[x, edge]), t.float(ty, 0.0), t.float(ty, 1.0)];
                t.op(Pure::Select, &choice)
            },
            Cl::smoothstep => &|t, ty, [low, high, x]| {
                let [zero, one, minus_two, three] = [0.0, 1.0, -2.0, 3.0].map(|n| t.float(ty, n));
                let spans = [x, high].map(|end| t.op(Pure::FSub, &[end, low]));
                let share = t.op(Pure::FDiv, &spans);
                let share = nested(Pure::FMax, Pure::FMin)(t, ty, [share, zero, one]);
                let square = t.op(Pure::FMul, &[share, share]);
                let slope = t.op(Pure::Fma, &[share, minus_two, three]);
                t.op(Pure::FMul, &[square, slope])
            },
            _ => return self.whole_vectors(inst, function),
        };
        self.each(inst, ids, make)
    }

    fn fract(&mut self, x: Value) -> Value {
        let ty = self.f[x].ty;
        let floor = self.op(Pure::Floor, &[x]);
        let rest = self.op(Pure::FSub, &[x, floor]);
        let below_one = self.f.constant(ty, dovetail_ir::from_float(ty, 1.0).wrapping_sub(1));
        let too_large = self.op(Pure::FLt, &[below_one, rest]);
        let rest = self.op(Pure::Select, &[too_large, below_one, rest]);
        let infinite = self.compare_magnitude(Pure::FEq, x, f64::INFINITY);
        let zero = self.with_constant(Pure::And, x, 1 << (ty.bits() - 1));
        self.op(Pure::Select, &[infinite, zero, rest])
    }

    fn whole_vectors(&mut self, inst: Instruction, function: Cl) -> Result<Values> {
        match function {
            Cl::prefetch => Ok(Values::new()),
            Cl::printf => {
                let mut args = Values::new();
                for id in inst.from(4) {
                    // As with `%llu` on other devices, the low half of a `long long` is printed.
                    let scalars = if self.is_wide(*id)? { 1 } else { usize::MAX };
                    args.extend(self.concatenate(&[*id])?.into_iter().take(scalars));
                }
                self.scalar(inst.word(4)?)?;
                Ok(one(self.emit(Op::Printf, Ty::I32, &args)))
            }
            Cl::shuffle | Cl::shuffle2 => {
                let mask = if function == Cl::shuffle { 5 } else { 6 };
                let indices = self.parts(inst.word(mask)?)?;
                let parts = self.concatenate(&inst.operands[4..mask])?;
                self.spend(indices.len() * parts.len())?;
                let pick = |index| {
                    let index = self.with_constant(Pure::And, index, parts.len() as u64 - 1);
                    self.pick(&parts, index)
                };
                Ok(indices.into_iter().map(pick).collect())
            }
            Cl::cross => self.cross(inst),
            Cl::length | Cl::fast_length | Cl::distance | Cl::fast_distance => self.length(inst),
            Cl::normalize | Cl::fast_normalize => self.normalize(inst),
            _ => self.vector_access(inst, function),
        }
    }

    /// `vloadn`, `vstoren`, and their kin for halves.
    fn vector_access(&mut self, inst: Instruction, function: Cl) -> Result<Values> {
        use Cl::*;
        let loads = matches!(function, vloadn | vload_half | vload_halfn | vloada_halfn);
        let aligned = matches!(function, vloada_halfn | vstorea_halfn | vstorea_halfn_r);
        let halves = !matches!(function, vloadn | vstoren);
        let data = if loads { Values::new() } else { self.parts(inst.word(4)?)? };
        let (ty, count) = if loads { self.shape(inst)? } else { (self.f[data[0]].ty, data.len()) };
        let stored = if halves { Ty::I16 } else { ty };
        let stride =
            stored.bytes() * if aligned { count.next_power_of_two() } else { count } as u32;
        let first = if loads { 4 } else { 5 };
        let index = self.scalar(inst.word(first)?)?;
        let align = if aligned { stride } else { stored.bytes() };
        let (start, place) = self.target(inst.word(first + 1)?, &[2, align])?;
        let address = self.element(start, index, stride);
        let rounding = inst.word(7).map_or(Rounding::Nearest, super::words::rounding);
        let conversion = Conversion { from: Number::Float, to: Number::Float, rounding };
        let convert = |t: &mut Self, value: Value, to| match t.f[value].ty == to {
            true => value,
            false => t.emit(Op::Pure(Pure::Convert(conversion)), to, &[value]),
        };
        if !loads {
            let data: Values = data.into_iter().map(|part| convert(self, part, stored)).collect();
            self.store_run(address, place, &data);
            return Ok(Values::new());
        }
        let at = |index| Place { offset: index * stored.bytes() as i32, ..place };
        let loaded: Values = (0..count as i32).map(|i| self.load(address, at(i), stored)).collect();
        Ok(loaded.into_iter().map(|part| convert(self, part, ty)).collect())
    }

    fn store_run(&mut self, address: Value, mut place: Place, parts: &[Value]) {
        for part in parts {
            self.store(address, place, *part);
            place.offset += self.f[*part].ty.bytes() as i32;
        }
    }
}

type Half = fn(&mut Translator, [Value; 3]) -> Value;

/// What a function returns, and what it stores through its last operand.
fn two_results(function: Cl) -> Option<(Half, Half)> {
    Some(match function {
        Cl::fract => (|t, x| t.fract(x[0]), |t, x| t.op(Pure::Floor, &x[..1])),
        Cl::modf => (|t, x| t.math("modf", &x), |t, x| t.op(Pure::FTrunc, &x[..1])),
        Cl::frexp => (|t, x| t.math("frexp", &x), |t, x| t.math("frexp_exponent", &x)),
        Cl::lgamma_r => (|t, x| t.math("lgamma", &x), |t, x| t.math("lgamma_sign", &x)),
        Cl::remquo => (|t, x| t.math("remainder", &x), |t, x| t.math("remquo_quotient", &x)),
        Cl::sincos => (|t, x| t.math("sin", &x), |t, x| t.math("cos", &x)),
        _ => return None,
    })
}

fn direct(function: Cl) -> Option<Pure> {
    Some(match function {
        Cl::ceil => Pure::Ceil,
        Cl::floor => Pure::Floor,
        Cl::trunc => Pure::FTrunc,
        Cl::rint => Pure::Rint,
        Cl::fabs => Pure::FAbs,
        Cl::fma | Cl::mad => Pure::Fma,
        Cl::fmax | Cl::fmax_common => Pure::FMax,
        Cl::fmin | Cl::fmin_common => Pure::FMin,
        Cl::nextafter => Pure::NextAfter,
        Cl::sqrt | Cl::native_sqrt | Cl::half_sqrt => Pure::Sqrt,
        Cl::native_divide | Cl::half_divide => Pure::FDiv,
        Cl::s_add_sat => Pure::SAddSat,
        Cl::u_add_sat => Pure::UAddSat,
        Cl::s_sub_sat => Pure::SSubSat,
        Cl::u_sub_sat => Pure::USubSat,
        Cl::s_mad_sat => Pure::SMadSat,
        Cl::u_mad_sat => Pure::UMadSat,
        Cl::s_max => Pure::SMax,
        Cl::u_max => Pure::UMax,
        Cl::s_min => Pure::SMin,
        Cl::u_min => Pure::UMin,
        Cl::s_mul_hi => Pure::SMulHi,
        Cl::u_mul_hi => Pure::UMulHi,
        Cl::s_mul24 | Cl::u_mul24 => Pure::Mul,
        Cl::rotate => Pure::Rotate,
        Cl::clz => Pure::Clz,
        Cl::ctz => Pure::Ctz,
        Cl::popcount => Pure::Popcount,
        _ => return None,
    })
}
