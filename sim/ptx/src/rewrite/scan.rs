//! Finds in the body of a function what a rewrite must know or change.

use std::ops::{BitOr, Range};

use crate::syntax::{Cursor, Lexer, Token};

/// What a kernel and the functions that it calls do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// It has a trigger or a wait of its own.
    pub is_programmatic: bool,
    /// It reads or writes through the texture cache, which only a barrier empties.
    pub uses_textures: bool,
    /// It prints, allocates or launches, and so has effects that no footprint shows.
    pub calls_runtime: bool,
    /// It has a fence or a volatile access, by which it may tell others that earlier work is done.
    pub orders_memory: bool,
    /// Its threads wait for each other.
    pub synchronises: bool,
    /// A thread may end in a function that the kernel calls.
    pub exits_in_call: bool,
}

impl BitOr for Features {
    type Output = Features;

    fn bitor(self, other: Features) -> Features {
        Features {
            is_programmatic: self.is_programmatic | other.is_programmatic,
            uses_textures: self.uses_textures | other.uses_textures,
            calls_runtime: self.calls_runtime | other.calls_runtime,
            orders_memory: self.orders_memory | other.orders_memory,
            synchronises: self.synchronises | other.synchronises,
            exits_in_call: self.exits_in_call | other.exits_in_call,
        }
    }
}

/// Bytes of the text, and what takes their place.
pub type Edit = (Range<usize>, String);

#[derive(Default)]
pub struct Scan<'t> {
    pub features: Features,
    /// Every name in it, among which are the functions that it calls.
    pub names: Vec<&'t str>,
    pub calls_indirectly: bool,
    /// What makes its loads coherent.
    pub coherent_loads: Vec<Edit>,
    /// Each `ret` and `exit`.
    pub endings: Vec<Range<usize>>,
    /// The offset of its closing brace.
    pub end: usize,
}

const RUNTIME: [&str; 5] = ["vprintf", "malloc", "free", "cudaLaunchDevice", "__cudaCDP"];

/// `body` must be closed, as the outline has checked.
pub fn scan(text: &str, body: Cursor, is_kernel: bool) -> Scan<'_> {
    let (mut lexer, mut scan) = (Lexer::new(text, body), Scan::default());
    let (mut depth, mut is_start) = (0, true);
    loop {
        let (span, line, token) = (lexer.span(), lexer.line, lexer.take());
        let was_start = std::mem::replace(&mut is_start, false);
        match token {
            Token::End => return Scan { end: span.start, ..scan },
            Token::Mark(b'}') if depth == 1 => return Scan { end: span.start, ..scan },
            Token::Mark(b'{') => (depth, is_start) = (depth + 1, true),
            Token::Mark(b'}') => (depth, is_start) = (depth - 1, true),
            Token::Mark(b';' | b':') => is_start = true,
            Token::Mark(b'@') => {
                lexer.eat(b'!');
                lexer.take();
                is_start = true;
            }
            Token::Dot("loc") => {
                // It ends with its line, where inline assembly may go on.
                while lexer.line == line && !matches!(lexer.token, Token::End | Token::Mark(b'{')) {
                    lexer.take();
                }
                is_start = true;
            }
            Token::Dot("callprototype" | "calltargets") => scan.calls_indirectly = true,
            Token::Word(name) if was_start && lexer.token != Token::Mark(b':') => {
                scan.instruction(name, span, &mut lexer, is_kernel);
            }
            Token::Word(name) if !name.starts_with('%') => {
                let is_meant =
                    |it: &&str| name == *it || it.contains("cuda") && name.starts_with(it);
                scan.features.calls_runtime |= RUNTIME.iter().any(is_meant);
                scan.names.push(name);
            }
            _ => {}
        }
    }
}

impl Scan<'_> {
    fn instruction(&mut self, name: &str, span: Range<usize>, lexer: &mut Lexer, is_kernel: bool) {
        let (mut modifiers, mut end) = (Vec::new(), span.end);
        while let Token::Dot(modifier) = lexer.token {
            if (name, modifier) == ("ld", "nc") {
                self.coherent_loads.push((lexer.span(), String::new()));
            }
            end = lexer.span().end;
            modifiers.push(modifier);
            lexer.take();
        }
        let has = |wanted: &[&str]| modifiers.iter().any(|it| wanted.contains(it));
        let features = &mut self.features;
        match name {
            "griddepcontrol" => features.is_programmatic = true,
            "tex" | "tld4" | "suld" | "sust" | "sured" => features.uses_textures = true,
            "membar" | "fence" => features.orders_memory |= !has(&["cta"]),
            "bar" | "barrier" | "mbarrier" => features.synchronises = true,
            "ldu" => self.coherent_loads.push((span, "ld".to_owned())),
            "ret" | "exit" if lexer.token == Token::Mark(b';') => {
                features.exits_in_call |= name == "exit" && !is_kernel;
                self.endings.push(span.start..end);
            }
            _ => {}
        }
        let is_shared = modifiers.iter().any(|it| it.starts_with("shared") || *it == "local");
        features.synchronises |= has(&["sync"]);
        features.orders_memory |=
            !is_shared && !has(&["cta"]) && has(&["volatile", "acquire", "release", "acq_rel"]);
    }
}
