//! Handles the faults on watched pages and the single steps after them. The program keeps its own
//! handlers of these two signals, and cannot block them, since a fault would then end it.

use std::ffi::{c_char, c_int};
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::{Once, OnceLock};

use crate::pages::{self, Fault};
use crate::system::{Lock, set_mask};
use crate::wire;

unsafe extern "C" {
    fn pthread_atfork(before: usize, in_parent: usize, in_child: extern "C" fn()) -> c_int;
    fn raise(signal: c_int) -> c_int;
    fn gnu_get_libc_version() -> *const c_char;
}

const SIGTRAP: c_int = 5;
const SIGSEGV: c_int = 11;
const SIGNALS: [c_int; 2] = [SIGTRAP, SIGSEGV];
const BOTH: u64 = 1 << (SIGTRAP - 1) | 1 << (SIGSEGV - 1);
const SIG_DFL: usize = 0;
const SIG_IGN: usize = 1;
const SIG_UNBLOCK: c_int = 1;
const SA_SIGINFO: u32 = 4;
const SA_ONSTACK: u32 = 0x0800_0000;
const SA_RESTART: u32 = 0x1000_0000;
const SA_RESETHAND: u32 = 0x8000_0000;
const SEGV_ACCERR: c_int = 2;
const TRAP_TRACE: c_int = 2;
/// Of the processor's flags, and of its code for a page fault.
const TRAP_FLAG: u64 = 0x100;
const FAULT_WRITES: u64 = 2;
const FAULT_EXECUTES: u64 = 16;

type Mask = [u64; 16];

/// `struct sigaction`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Action {
    handler: usize,
    mask: Mask,
    flags: u32,
    restorer: usize,
}

const DEFAULT: Action = Action { handler: SIG_DFL, mask: [0; 16], flags: 0, restorer: 0 };

/// The start of `siginfo_t`.
#[repr(C)]
struct Info {
    signal: c_int,
    errno: c_int,
    code: c_int,
    address: usize,
}

/// The start of `ucontext_t`.
#[repr(C)]
struct Context {
    before: [u64; 21],
    instruction: usize,
    flags: u64,
    segments: u64,
    fault: u64,
    after: [u64; 12],
    mask: u64,
}

/// What the program has asked for each of [`SIGNALS`], once this library handles them.
static ACTIONS: Lock<Option<[Action; 2]>> = Lock::new(None);
static C_LIBRARY: OnceLock<Option<Range<usize>>> = OnceLock::new();

type Sigaction = extern "C" fn(c_int, *const Action, *mut Action) -> c_int;
type Sigmask = extern "C" fn(c_int, *const Mask, *mut Mask) -> c_int;

fn real_sigaction() -> Sigaction {
    next!(sigaction as Sigaction)
}

/// The mapping that holds the C library's code.
fn c_library() -> Option<Range<usize>> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let range = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
    };
    let known = gnu_get_libc_version as *const () as usize;
    String::from_utf8_lossy(&maps).lines().filter_map(range).find(|it| it.contains(&known))
}

pub fn install() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        C_LIBRARY.get_or_init(c_library);
        let (flags, real) = (SA_SIGINFO | SA_ONSTACK | SA_RESTART, real_sigaction());
        let own =
            Action { handler: handle as *const () as usize, mask: [!0; 16], flags, ..DEFAULT };
        ACTIONS.with(|actions| {
            for (signal, old) in SIGNALS.into_iter().zip(actions.insert([DEFAULT; 2])) {
                real(signal, &own, old);
            }
        });
        // SAFETY: the handler takes only this library's locks, once it has freed them.
        unsafe { pthread_atfork(0, 0, forget_parent) };
    });
}

extern "C" fn forget_parent() {
    ACTIONS.forget_holder();
    pages::forget_parent();
}

/// A mask is inherited from whatever started the program.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = {
    extern "C" fn unblock() {
        set_mask(set_mask(u64::MAX) & !BOTH);
    }
    unblock
};

extern "C" fn handle(signal: c_int, info: &mut Info, context: &mut Context) {
    if (signal, info.code) == (SIGTRAP, TRAP_TRACE) && pages::end_step() {
        context.flags &= !TRAP_FLAG;
        return;
    }
    if (signal, info.code) == (SIGSEGV, SEGV_ACCERR) && context.fault & FAULT_EXECUTES == 0 {
        let library = C_LIBRARY.get().and_then(Option::as_ref);
        let is_librarys = library.is_some_and(|code| code.contains(&context.instruction));
        let flags = (u64::from(context.fault & FAULT_WRITES != 0) * wire::WRITES)
            | (u64::from(is_librarys) * wire::BY_LIBRARY);
        match pages::fault(info.address, context.instruction, flags) {
            Fault::Step => return context.flags |= TRAP_FLAG,
            Fault::Retry => return,
            Fault::Foreign => {}
        }
    }
    pass_on(signal, info, context);
}

/// Does what the kernel would have done with a signal of the program's own.
fn pass_on(signal: c_int, info: &mut Info, context: &mut Context) {
    let action = ACTIONS.with(|actions| {
        let action = &mut actions.as_mut()?[usize::from(signal == SIGSEGV)];
        let next = if action.flags & SA_RESETHAND == 0 { *action } else { DEFAULT };
        Some(std::mem::replace(action, next))
    });
    let (action, was_sent) = (action.unwrap_or(DEFAULT), info.code <= 0);
    match action.handler {
        SIG_IGN if was_sent => {}
        SIG_DFL | SIG_IGN => {
            real_sigaction()(signal, &DEFAULT, null_mut());
            // SAFETY: it takes no pointer. The signal arrives when this handler returns.
            unsafe { raise(signal) };
        }
        handler => {
            set_mask((context.mask | action.mask[0]) & !BOTH);
            // SAFETY: it is the program's handler. One that takes only the signal ignores the rest.
            let handler: extern "C" fn(c_int, &mut Info, &mut Context) =
                unsafe { std::mem::transmute(handler) };
            handler(signal, info, context);
        }
    }
}

fn without_both(mut mask: Mask) -> Mask {
    mask[0] &= !BOTH;
    mask
}

/// Puts `new` in place of the program's action and gives that, if this library handles `signal`.
fn exchange(signal: c_int, new: Option<Action>) -> Option<Action> {
    let at = SIGNALS.iter().position(|it| *it == signal)?;
    ACTIONS.with(|actions| {
        let action = &mut actions.as_mut()?[at];
        Some(std::mem::replace(action, new.unwrap_or(*action)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: the program passes an action or null, and the two may be the same.
    let new = unsafe { new.as_ref() }.map(|it| Action { mask: without_both(it.mask), ..*it });
    let Some(action) = exchange(signal, new) else {
        return real_sigaction()(signal, new.as_ref().map_or(null(), |it| it), old);
    };
    // SAFETY: as above.
    unsafe { old.as_mut() }.into_iter().for_each(|old| *old = action);
    0
}

macro_rules! signal {
    ($($name:ident $flags:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(signal: c_int, handler: usize) -> usize {
            match exchange(signal, Some(Action { handler, flags: $flags, ..DEFAULT })) {
                Some(old) => old.handler,
                None => next!($name as extern "C" fn(c_int, usize) -> usize)(signal, handler),
            }
        }
    )*};
}

signal!(signal SA_RESTART __sysv_signal SA_RESETHAND);

macro_rules! mask {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(how: c_int, new: *const Mask, old: *mut Mask) -> c_int {
            // SAFETY: the program passes a mask or null.
            let new = unsafe { new.as_ref() };
            let new = new.map(|it| if how == SIG_UNBLOCK { *it } else { without_both(*it) });
            next!($name as Sigmask)(how, new.as_ref().map_or(null(), |it| it), old)
        }
    )*};
}

mask!(sigprocmask pthread_sigmask);
