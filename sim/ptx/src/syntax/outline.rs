//! What the modules of a text declare. The bodies of functions are only found, not parsed.

use dovetail_ir::ReadError;
use rustc_hash::FxHashMap;

use super::lexer::{Cursor, Lexer, Token};
use super::variables::{StateSpace, Variable};
use crate::error::Result;

/// `sim cc` writes this, a kernel's symbol, and the name of each parameter or `_`.
const NAMES_COMMENT: &str = "// Dovetail parameters ";

#[derive(Default)]
pub struct Outline {
    pub units: Vec<Unit>,
    pub functions: Vec<Function>,
}

/// One module.
#[derive(Default)]
pub struct Unit {
    /// Each with its linkage.
    pub variables: Vec<(Variable, Linkage)>,
    /// Each with the number by which `.loc` names it.
    pub files: Vec<(u32, String)>,
    /// A function that is only declared, and the one that it stands for.
    pub aliases: Vec<(String, String)>,
}

#[derive(Clone, Copy, Default)]
pub struct Linkage {
    /// Whether other modules can name it.
    pub is_public: bool,
    /// Whether it is defined elsewhere.
    pub is_external: bool,
    /// Whether another definition goes before it.
    pub is_weak: bool,
}

pub struct Function {
    pub name: String,
    pub unit: usize,
    pub linkage: Linkage,
    pub is_kernel: bool,
    pub results: Vec<Variable>,
    pub parameters: Vec<Variable>,
    /// What the source calls the parameters, if a comment says.
    pub source_names: Vec<String>,
    pub required_threads: Option<[u32; 3]>,
    pub most_threads: Option<[u32; 3]>,
    /// A directive of its head that is not supported.
    pub refused: Option<String>,
    /// Where its head goes on after `.entry` or `.func`.
    pub head: Cursor,
    pub body: Option<Cursor>,
}

impl Outline {
    pub fn parse(text: &str) -> Result<Outline> {
        let (mut lexer, mut outline) = (Lexer::new(text, Cursor::START), Outline::default());
        if lexer.token != Token::Dot("version") {
            return Err(ReadError::Foreign("this is not PTX: it does not start with `.version`"));
        }
        while lexer.token != Token::End {
            if lexer.token == Token::Dot("version") {
                outline.units.push(Unit::default());
            }
            outline.declaration(&mut lexer)?;
        }
        let comments = text
            .split(NAMES_COMMENT)
            .skip(1)
            .filter_map(|rest| rest.lines().next()?.split_once(' '));
        let comments: FxHashMap<_, _> = comments.collect();
        for function in &mut outline.functions {
            let names = comments.get(&function.name[..]).unwrap_or(&"").split_whitespace();
            function.source_names = names.map(str::to_owned).collect();
        }
        Ok(outline)
    }

    fn declaration(&mut self, lexer: &mut Lexer) -> Result {
        let mut linkage = Linkage::default();
        while let Token::Dot(name @ ("visible" | "extern" | "weak" | "common")) = lexer.token {
            let (is_external, is_weak) = (name == "extern", matches!(name, "weak" | "common"));
            linkage = Linkage { is_public: true, is_external, is_weak };
            lexer.take();
        }
        let (index, line) = (self.units.len() - 1, lexer.line);
        let unit = &mut self.units[index];
        let (start, Token::Dot(name)) = (lexer.clone(), lexer.token) else {
            return Err(lexer.expected("a declaration"));
        };
        if matches!(
            StateSpace::named(name),
            Some(StateSpace::Global | StateSpace::Constant | StateSpace::Shared)
        ) {
            unit.variables.extend(lexer.variables()?.into_iter().map(|it| (it, linkage)));
            return Ok(());
        }
        lexer.take();
        match name {
            "version" => _ = lexer.take(),
            "target" => while lexer.word().is_ok() && lexer.eat(b',') {},
            "address_size" if lexer.count()? == 64 => {}
            "address_size" => {
                return Err(ReadError::Foreign(
                    "the PTX has 32-bit addresses; build it for 64 bits",
                ));
            }
            "file" => {
                let (number, mut parts) = (lexer.count()?, Vec::new());
                while let Token::Text(part) = lexer.token {
                    if part.starts_with('/') {
                        parts.clear();
                    }
                    parts.push(part);
                    lexer.take();
                }
                unit.files.push((number, parts.join("/").trim_start_matches("./").to_owned()));
                lexer.skip_line(line);
            }
            "section" => {
                lexer.take();
                lexer.skip_braces()?;
            }
            "pragma" => lexer.skip_statement(),
            "alias" => {
                if let [alias, meant] = lexer.list(b';', Lexer::word)?[..] {
                    unit.aliases.push((alias.to_owned(), meant.to_owned()));
                }
            }
            "entry" | "func" => {
                self.functions.push(function(lexer, index, linkage, name == "entry")?)
            }
            _ => return Err(start.expected("a declaration")),
        }
        Ok(())
    }
}

fn function(lexer: &mut Lexer, unit: usize, linkage: Linkage, is_kernel: bool) -> Result<Function> {
    let mut function = Function {
        head: lexer.cursor(),
        results: if is_kernel { Vec::new() } else { lexer.parameters()? },
        name: lexer.word()?.to_owned(),
        parameters: lexer.parameters()?,
        unit,
        linkage,
        is_kernel,
        source_names: Vec::new(),
        required_threads: None,
        most_threads: None,
        refused: None,
        body: None,
    };
    while let Some(directive) = lexer.dot() {
        let mut numbers = [1; 3];
        for number in &mut numbers {
            if matches!(lexer.token, Token::Number(_)) {
                *number = lexer.count()?;
                lexer.eat(b',');
            }
        }
        match directive {
            "reqntid" => function.required_threads = Some(numbers),
            "maxntid" => function.most_threads = Some(numbers),
            "pragma" => lexer.skip_statement(),
            "maxnreg" | "minnctapersm" | "maxnctapersm" | "maxclusterrank" | "noreturn" => {}
            "abi_preserve" | "abi_preserve_control" => {}
            _ => function.refused = Some(directive.to_owned()),
        }
    }
    if !lexer.eat(b';') {
        function.body = Some(lexer.cursor());
        lexer.skip_braces()?;
    }
    Ok(function)
}
