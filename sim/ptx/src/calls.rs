//! Which functions a call may lead to.

use std::rc::Rc;

use dovetail_ir::ReadError;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Result, damaged};
use crate::link::{Meaning, Program};
use crate::syntax::{Body, Instruction, Label, Operand, Variable};

/// Steps of all searches for recursion.
const MAX_STEPS: usize = 1 << 22;

/// The operands of a `call`.
pub struct Call<'i, 't> {
    pub results: &'i [Operand<'t>],
    pub callee: &'i Operand<'t>,
    pub arguments: &'i [Operand<'t>],
    /// Of an indirect one.
    prototype: Option<&'t str>,
}

impl<'i, 't> Call<'i, 't> {
    pub fn of(instruction: &'i Instruction<'t>) -> Result<Call<'i, 't>> {
        let list = |operands: &'i [Operand<'t>]| match operands {
            [Operand::List(items), rest @ ..] => (&items[..], rest),
            _ => (&[][..], operands),
        };
        let (results, [callee, rest @ ..]) = list(&instruction.operands) else {
            return Err(damaged(instruction.line, "a call names no function"));
        };
        let (arguments, rest) = list(rest);
        let prototype = if let [Operand::Name(name, _)] = rest { Some(*name) } else { None };
        Ok(Call { results, callee, arguments, prototype })
    }
}

/// The bodies that one kernel needs, and their calls.
pub struct Calls<'t> {
    program: &'t Program,
    bodies: FxHashMap<usize, Rc<Body<'t>>>,
    callees: FxHashMap<usize, Rc<[usize]>>,
    reached: FxHashMap<usize, FxHashSet<usize>>,
    steps: usize,
}

impl<'t> Calls<'t> {
    pub fn new(program: &'t Program) -> Calls<'t> {
        let (bodies, callees, reached) = Default::default();
        Calls { program, bodies, callees, reached, steps: 0 }
    }

    pub fn body(&mut self, function: usize) -> Result<Rc<Body<'t>>> {
        if !self.bodies.contains_key(&function) {
            self.bodies.insert(function, Rc::new(self.program.body(function)?));
        }
        Ok(self.bodies[&function].clone())
    }

    /// For an indirect call, those that it lists, or else all that fit and have their address taken.
    pub fn targets(&mut self, caller: usize, instruction: &Instruction<'t>) -> Result<Vec<usize>> {
        let (call, body, program) = (Call::of(instruction)?, self.body(caller)?, self.program);
        let named = |name: &str| match program.find(program.functions[caller].unit, name) {
            Some(Meaning::Function(function)) => Ok(function),
            _ => Err(damaged(instruction.line, format!("`{name}` is not a declared function"))),
        };
        if let Operand::Name(name, _) = call.callee {
            return Ok(vec![named(name)?]);
        }
        match call.prototype.and_then(|name| body.label(instruction.scope, name)) {
            Some(Label::Targets(names)) => names.iter().map(|name| named(name)).collect(),
            Some(Label::Prototype(results, parameters)) => {
                let fits = |formals: &[Variable], sizes: &[u32]| {
                    formals.iter().map(|it| it.bytes.max(4)).eq(sizes.iter().map(|it| *it.max(&4)))
                };
                let is_candidate = |at: &usize| {
                    let function = &program.functions[*at];
                    let is_callable = function.body.is_some() && !function.is_kernel;
                    is_callable
                        && fits(&function.results, results)
                        && fits(&function.parameters, parameters)
                };
                let all = program.addressed.get_or_init(|| addressed(program));
                Ok(all.iter().copied().filter(is_candidate).collect())
            }
            _ => Err(damaged(instruction.line, "an indirect call has no prototype")),
        }
    }

    /// Whether a call of `from` may lead to a further one, of `to`.
    pub fn leads_to(&mut self, from: usize, to: usize) -> Result<bool> {
        if !self.reached.contains_key(&from) {
            let (mut reached, mut pending) = (FxHashSet::default(), vec![from]);
            while let Some(function) = pending.pop() {
                let callees = self.callees(function)?;
                self.steps += callees.len();
                if self.steps > MAX_STEPS {
                    return Err(ReadError::limit(
                        "the kernel has too many functions that call each other",
                    ));
                }
                pending.extend(callees.iter().filter(|callee| reached.insert(**callee)));
            }
            self.reached.insert(from, reached);
        }
        Ok(self.reached[&from].contains(&to))
    }

    fn callees(&mut self, function: usize) -> Result<Rc<[usize]>> {
        if !self.callees.contains_key(&function) {
            let mut all = Vec::new();
            for instruction in self.body(function)?.instructions().filter(|it| it.opcode == "call")
            {
                all.extend(self.targets(function, instruction)?);
            }
            all.sort_unstable();
            all.dedup();
            self.callees.insert(function, all.into());
        }
        Ok(self.callees[&function].clone())
    }
}

/// One kernel may store an address that another calls, so all bodies count.
fn addressed(program: &Program) -> Vec<usize> {
    let mut all = program.in_tables.clone();
    for (at, function) in program.functions.iter().enumerate() {
        let Ok(body) = program.body(at) else { continue };
        for operand in
            body.instructions().filter(|it| it.opcode != "call").flat_map(|it| &it.operands)
        {
            if let Operand::Name(name, _) = operand
                && let Some(Meaning::Function(named)) = program.find(function.unit, name)
            {
                all.push(named);
            }
        }
    }
    all.sort_unstable();
    all.dedup();
    all
}
