//! A folder for a test's files.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::run::Run;

/// A row of a CSV file, by column.
pub type Row = BTreeMap<String, String>;

/// The rows of a CSV text.
pub fn rows(csv: &str) -> Vec<Row> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// The cells of one column.
pub fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

/// A folder that is removed at the end of the test.
pub struct Scratch(TempDir);

impl Default for Scratch {
    fn default() -> Scratch {
        Scratch(TempDir::new().unwrap())
    }
}

impl Scratch {
    /// An empty one.
    pub fn new() -> Scratch {
        Scratch::default()
    }

    /// One with `k.cl`, and `k.rhai` in which `program` is built from it and `q` is a queue.
    pub fn with_kernel(options: &str, kernel: &str, script: &str) -> Scratch {
        let scratch = Scratch::new();
        let head = format!("let program = build(\"k.cl\", \"{options}\"); let q = queue();");
        scratch.write("k.cl", kernel).write("k.rhai", format!("{head}{script}"));
        scratch
    }

    /// Where its file `name` is.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, with the folders that lead to it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Scratch {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    /// The text of a file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    /// The rows of a CSV file.
    pub fn rows(&self, name: &str) -> Vec<Row> {
        rows(&self.read(name))
    }

    /// A run whose SPECs name files of this folder.
    pub fn run(&self, workload: &str) -> Run<'_> {
        Run::in_folder(self.0.path(), workload)
    }
}
