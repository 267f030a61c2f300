//! What one file declares, imports and calls.

use std::collections::{BTreeMap, BTreeSet};

use crate::tokens::{is_word, item_len, tokens};

pub type Path = Vec<String>;

#[derive(Default)]
pub struct Module {
    /// The modules in files of their own.
    pub children: Vec<String>,
    /// The names of its items, but for functions.
    pub items: BTreeSet<String>,
    pub functions: Vec<String>,
    /// What each name that it imports stands for.
    pub imports: BTreeMap<String, Path>,
    /// The modules and enums that it imports with `*`.
    pub globs: Vec<Path>,
    /// Every path in it, imported or written out.
    pub paths: Vec<Path>,
    /// The names that it calls as methods.
    pub calls: BTreeSet<String>,
    /// Every word in it, in lower case and without underscores.
    pub words: BTreeSet<String>,
    pub added_methods: Vec<AddedMethod>,
}

/// A method that a file adds to a type from elsewhere.
pub struct AddedMethod {
    pub name: String,
    /// The type, spelled like [`Module::words`].
    pub owner: String,
    pub is_private: bool,
}

fn plain(word: &str) -> String {
    word.to_lowercase().replace('_', "")
}

impl Module {
    pub fn read(source: &str) -> Module {
        let (tokens, mut module) = (tokens(source), Module::default());
        let (mut at, mut inline_end, mut impls) = (0, 0, Vec::new());
        while at < tokens.len() {
            let (rest, before) = (&tokens[at..], at.checked_sub(1).map_or(";", |it| tokens[it]));
            // In a module within the file, `super` is the file.
            let base = |rest: &[&str]| usize::from(at < inline_end && rest[0] == "super") * 2;
            match rest {
                ["use", tree @ ..] if tree[0] != "<" => {
                    at += module.import(&tree[base(tree)..], Vec::new());
                }
                // Its file lies outside the crate's folder, and knows nothing of the crate.
                ["#", "[", "path", ..] => at += item_len(rest) - 1,
                ["mod", name, ";", ..] => module.children.push(name.to_string()),
                ["mod", _, "{", ..] => inline_end = at + item_len(rest),
                ["fn", name, ..] if is_word(name) => module.functions.push(name.to_string()),
                ["struct" | "enum" | "trait" | "type" | "const" | "static", name, ..]
                    if before != "'" =>
                {
                    module.items.insert(name.to_string());
                }
                ["impl", ..] if [";", "}", "]", "{"].contains(&before) => {
                    impls.push(&rest[..item_len(rest)])
                }
                [".", name, "(" | "::", ..] | ["::", name, ..] => {
                    module.calls.insert(name.to_string());
                }
                [first, "::", ..] if is_word(first) && before != "::" => {
                    let path = &rest[base(rest)..];
                    let more =
                        path[1..].chunks_exact(2).take_while(|it| it[0] == "::" && is_word(it[1]));
                    let segments = [path[0]].into_iter().chain(more.map(|it| it[1]));
                    module.paths.push(segments.map(String::from).collect());
                }
                _ => {}
            }
            at += 1;
        }
        module.words = tokens.iter().map(|token| plain(token)).collect();
        impls.into_iter().for_each(|block| module.add_methods(block));
        module
    }

    /// Reads the tree of a `use` that follows `path`, and gives its length.
    fn import(&mut self, tree: &[&str], mut path: Path) -> usize {
        match tree {
            ["{", ..] => {
                let mut at = 1;
                while tree[at] != "}" {
                    at += if tree[at] == "," { 1 } else { self.import(&tree[at..], path.clone()) };
                }
                at + 1
            }
            ["*", ..] => {
                // That of a module within the file takes nothing from outside it.
                self.globs.extend(Some(path).filter(|path| !path.is_empty()));
                1
            }
            [segment, "::", rest @ ..] => {
                path.push(segment.to_string());
                2 + self.import(rest, path)
            }
            _ => {
                path.extend((tree[0] != "self").then(|| tree[0].to_owned()));
                let alias = (tree[1] == "as").then(|| tree[2]);
                self.imports
                    .insert(alias.unwrap_or(&path[path.len() - 1]).to_owned(), path.clone());
                self.paths.push(path);
                if alias.is_some() { 3 } else { 1 }
            }
        }
    }

    fn add_methods(&mut self, block: &[&str]) {
        let head = block.split(|token| *token == "{").next().unwrap();
        if head.iter().any(|token| *token == "for" || self.items.contains(*token)) {
            return;
        }
        // The type is the last word outside angle brackets, and before any `where`.
        let mut depth = 0;
        let outside = head.iter().take_while(|token| **token != "where").filter(|&&token| {
            depth += i32::from(token == "<") - i32::from(token == ">");
            depth == 0 && is_word(token)
        });
        let owner = plain(outside.last().unwrap_or(&""));
        for at in (1..block.len()).filter(|&at| block[at] == "fn" && is_word(block[at + 1])) {
            let is_private = ["{", "}", "]", ";"].contains(&block[at - 1]);
            let (name, owner) = (block[at + 1].to_owned(), owner.clone());
            self.added_methods.push(AddedMethod { name, owner, is_private });
        }
    }
}
