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
        let locate = |name: &str| which::which_in(name, Some(folders), ".").ok();
        let locate = |name: &str| std::path::absolute(locate(name)?).ok();
        let mut found: [BTreeMap<u32, PathBuf>; 2] = names.map(|name| {
            VERSIONS.filter_map(|n| Some((n, locate(&format!("{name}-{n}"))?))).collect()
        });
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
            found.extend(locate(name).and_then(|path| Some((stated_version(&path)?, path))));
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
            let system = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
            let command = install_command(&system, wanted);
            BuildError::NoCompiler { version, seen, command }
        })
    }

    /// Changes when either program is replaced.
    pub fn identity(&self) -> String {
        let facts = [&self.clang, &self.translator].map(|path| {
            let facts = path.metadata().ok();
            (path.canonicalize().ok(), facts.map(|facts| (facts.len(), facts.modified().ok())))
        });
        format!("{facts:?}")
    }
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
