//! Finding a `clang` and an `llvm-spirv` of one version.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::error::{BuildError, Result};

/// Older translators lack an option that keeps the types of arguments.
const VERSIONS: std::ops::RangeInclusive<u32> = 14..=30;

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub version: u32,
    pub clang: PathBuf,
    pub translator: PathBuf,
}

impl Toolchain {
    pub fn search(folders: &OsStr, wanted: Option<u32>) -> Result<Toolchain> {
        let names = ["clang", "llvm-spirv"];
        let mut found = names.map(|name| numbered(folders, name));
        let pair = |[clangs, translators]: &[BTreeMap<u32, PathBuf>; 2]| {
            let mut clangs = clangs.iter().rev().filter(|(n, _)| wanted.is_none_or(|w| w == **n));
            clangs.find_map(|(version, clang)| {
                let translator = translators.get(version)?.clone();
                Some(Toolchain { version: *version, clang: clang.clone(), translator })
            })
        };
        if let Some(tools) = pair(&found) {
            return Ok(tools);
        }
        // A program without a version in its name has to be asked, which takes longer.
        for (name, found) in names.iter().zip(&mut found) {
            found.extend(unnumbered(folders, name));
        }
        pair(&found).ok_or_else(|| {
            let seen = names.iter().zip(&found).map(|(name, found)| {
                let versions: Vec<_> = found.keys().map(u32::to_string).collect();
                match versions.is_empty() {
                    true => format!("no {name}"),
                    false => format!("{name} {}", versions.join(", ")),
                }
            });
            let seen = seen.collect::<Vec<_>>().join(" and ");
            let version = wanted.map_or("the same version".to_owned(), |n| format!("version {n}"));
            let command = install_command(&os_release(), wanted);
            BuildError::NoCompiler { version, seen, command }
        })
    }

    /// Changes when either program is replaced.
    pub fn identity(&self) -> String {
        format!("[{}, {}]", identity(&self.clang), identity(&self.translator))
    }
}

/// A `clang`, for a language that needs no translator.
#[derive(Clone, Debug)]
pub struct Clang {
    /// The major version.
    pub version: u32,
    /// The program.
    pub path: PathBuf,
}

impl Clang {
    /// The newest on `PATH` from the version `oldest` on, or that which `DOVETAIL_LLVM` names. Without
    /// one, the error says how to install it.
    pub fn find(language: &'static str, oldest: u32) -> dovetail_model::Result<Clang> {
        let (folders, wanted) = (std::env::var_os("PATH").unwrap_or_default(), wanted_version()?);
        let suits = |(n, _): &(u32, PathBuf)| *n >= oldest && wanted.is_none_or(|w| w == *n);
        let found = numbered(&folders, "clang").into_iter().rfind(suits);
        let found = found.or_else(|| unnumbered(&folders, "clang").filter(suits));
        let (version, path) = found.ok_or_else(|| {
            let wanted = wanted.filter(|n| *n >= oldest);
            let command = install_command(&os_release(), wanted);
            let words: Vec<_> = command.split(' ').filter(|word| !word.contains("spirv")).collect();
            let version = wanted.map_or(format!("{oldest} or later"), |n| n.to_string());
            BuildError::NoClang { language, version, command: words.join(" ") }
        })?;
        Ok(Clang { version, path })
    }

    /// Changes when the program is replaced.
    pub fn identity(&self) -> String {
        identity(&self.path)
    }
}

/// The version that `DOVETAIL_LLVM` names.
pub fn wanted_version() -> Result<Option<u32>> {
    let wanted = std::env::var("DOVETAIL_LLVM").ok().filter(|text| !text.is_empty());
    wanted.map(|text| text.trim().parse().map_err(|_| BuildError::Version)).transpose()
}

fn locate(folders: &OsStr, name: &str) -> Option<PathBuf> {
    std::path::absolute(which::which_in(name, Some(folders), ".").ok()?).ok()
}

fn numbered(folders: &OsStr, name: &str) -> BTreeMap<u32, PathBuf> {
    VERSIONS.filter_map(|n| Some((n, locate(folders, &format!("{name}-{n}"))?))).collect()
}

fn unnumbered(folders: &OsStr, name: &str) -> Option<(u32, PathBuf)> {
    locate(folders, name).and_then(|path| Some((stated_version(&path)?, path)))
}

fn identity(program: &Path) -> String {
    let facts = program.metadata().ok().map(|facts| (facts.len(), facts.modified().ok()));
    format!("{:?}", (program.canonicalize().ok(), facts))
}

fn os_release() -> String {
    std::fs::read_to_string("/etc/os-release").unwrap_or_default()
}

fn stated_version(program: &Path) -> Option<u32> {
    let output = Command::new(program).arg("--version").output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let version = text.split_once("version ")?.1.split('.').next()?.parse().ok()?;
    VERSIONS.contains(&version).then_some(version)
}

/// `system` is the text of `/etc/os-release`.
fn install_command(system: &str, wanted: Option<u32>) -> String {
    let field = |key: &str| {
        let value = system.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        value.unwrap_or_default().trim_matches('"')
    };
    let family = format!("{} {}", field("ID"), field("ID_LIKE"));
    let packaged = match field("VERSION_ID") {
        "12" | "22.04" => 15,
        "24.04" => 18,
        _ => 19,
    };
    let version = wanted.unwrap_or(packaged);
    match wanted {
        _ if family.contains("debian") && version <= packaged => {
            format!("sudo apt-get install clang-{version} llvm-spirv-{version}")
        }
        None if field("ID") == "fedora" => {
            "sudo dnf install clang spirv-llvm-translator".to_owned()
        }
        None if family.contains("arch") => "sudo pacman -S clang spirv-llvm-translator".to_owned(),
        None if cfg!(target_os = "macos") => "brew install llvm spirv-llvm-translator".to_owned(),
        _ => format!("conda install -c conda-forge clang-{version} llvm-spirv-{version}"),
    }
}

#[cfg(test)]
mod tests {
    use super::install_command;

    #[test]
    fn the_install_command_suits_the_system() {
        let ubuntu = "ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"24.04\"\n";
        assert_eq!(install_command(ubuntu, None), "sudo apt-get install clang-18 llvm-spirv-18");
        assert!(install_command("ID=fedora\nVERSION_ID=41", None).starts_with("sudo dnf"));
        assert_eq!(
            install_command("ID=debian\nVERSION_ID=\"12\"", Some(19)),
            "conda install -c conda-forge clang-19 llvm-spirv-19"
        );
    }
}
