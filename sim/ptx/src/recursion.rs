//! Functions that call each other.
//!
//! They get one copy each, for each call from outside. Among the copies a call is a jump, round which
//! the live registers go to the thread's stack.

use dovetail_ir::{BlockId, Edge, Exit, Space, Ty};

use crate::build::{Builder, Val, Var};
use crate::error::Result;
use crate::instructions::{Kernel, place};

pub struct Cycle<'a> {
    b: &'a Builder,
    members: Vec<Member>,
    /// The first is the call from outside.
    sites: Vec<Site<'a>>,
    /// For each member that is written: the block that chooses where it returns to, and by what.
    returns: Vec<(BlockId, Val<'a>)>,
    /// Earlier variables and blocks belong to the caller outside.
    first_variable: u64,
    first_block: BlockId,
}

struct Member {
    function: usize,
    entry: BlockId,
    /// The addresses of its results and arguments, and the index of the site that called it.
    formals: Vec<Var>,
    caller: Var,
}

/// A call of a member. Until the cycle is complete, `before` leads straight to `after`.
struct Site<'a> {
    member: usize,
    formals: Vec<Val<'a>>,
    before: BlockId,
    after: BlockId,
}

impl<'a> Cycle<'a> {
    /// Starts with the call of `root` from outside.
    pub fn new(b: &'a Builder, root: usize, formals: Vec<Val<'a>>) -> Cycle<'a> {
        let (members, sites, returns) = Default::default();
        let mut cycle = Cycle {
            b,
            members,
            sites,
            returns,
            first_variable: b.reserve(0),
            first_block: b.new_block(),
        };
        cycle.call(root, formals);
        cycle
    }

    pub fn root(&self) -> usize {
        self.members[0].function
    }

    pub fn call(&mut self, function: usize, formals: Vec<Val<'a>>) {
        let (b, members) = (self.b, &mut self.members);
        let member = members.iter().position(|it| it.function == function).unwrap_or_else(|| {
            let formals = formals.iter().map(|_| b.declare(Ty::I64)).collect();
            members.push(Member {
                function,
                entry: b.new_block(),
                formals,
                caller: b.declare(Ty::I32),
            });
            members.len() - 1
        });
        let (before, after) = (b.block.get(), b.new_block());
        self.sites.push(Site { member, formals, before, after });
        b.go_to(after);
    }

    /// Goes to the entry of a member that has no body yet, and gives its function and its formals.
    pub fn begin_member(&self) -> Option<(usize, Vec<Var>)> {
        let member = self.members.get(self.returns.len())?;
        self.b.block.set(member.entry);
        Some((member.function, member.formals.clone()))
    }

    pub fn end_member(&mut self) {
        let caller = self.b.get(self.members[self.returns.len()].caller);
        self.returns.push((self.b.block.get(), caller));
    }

    /// Makes the calls and the returns, and goes on after the call from outside.
    pub fn close(mut self, kernel: &Kernel<'a>) -> Result {
        let (b, top) = (self.b, kernel.stack_top());
        let afters: Vec<_> = self.sites.iter().map(|site| site.after).collect();
        let live = b.live_at(self.first_variable, self.first_block, &afters)?;
        let slot = |at: usize| place(Space::Private, 8 * at as i32, 4);
        for (index, (site, saved)) in (0u64..).zip(self.sites.iter().zip(live)) {
            kernel.spend(1)?;
            let (member, bytes) = (&self.members[site.member], 8 * saved.len() as u64);
            b.block.set(site.before);
            let room = kernel.push(b.constant(Ty::I64, bytes), 8);
            for (at, variable) in saved.iter().enumerate() {
                room.store(slot(at), b.get(*variable).zext(variable.ty.max(Ty::I32)));
            }
            member
                .formals
                .iter()
                .zip(&site.formals)
                .for_each(|(formal, address)| b.set(*formal, *address));
            b.set(member.caller, b.word(index));
            let (chooser, caller) = &mut self.returns[site.member];
            b.end(Exit::Jump(Edge::to(member.entry)), *chooser);
            b.when(caller.is(index), || {
                b.set(top, b.get(top) - bytes);
                let room = kernel.in_stack(b.get(top));
                for (at, variable) in saved.iter().enumerate() {
                    let word = room.load(slot(at), variable.ty.max(Ty::I32));
                    b.set(
                        *variable,
                        if variable.ty == Ty::Bool {
                            word.differs(0)
                        } else {
                            word.zext(variable.ty)
                        },
                    );
                }
                b.leave(Exit::Jump(Edge::to(site.after)));
            });
            *chooser = b.block.get();
        }
        b.block.set(afters[0]);
        Ok(())
    }
}
