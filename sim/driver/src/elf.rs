//! What a program or a library asks of the loader, from its ELF sections.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

const DYNAMIC: u64 = 6;
const NEEDED: u64 = 1;
const SEARCH_PATHS: [u64; 2] = [15, 29];
const MOST_TABLE_BYTES: u64 = 64 << 20;

#[derive(Debug, Default)]
pub struct Elf {
    pub needed: Vec<String>,
    /// The folders of its RPATH and RUNPATH.
    pub search_paths: Vec<String>,
    /// Whether a CUDA compiler has put kernels in it.
    pub has_kernels: bool,
}

fn number(bytes: &[u8], at: usize, len: usize) -> u64 {
    let bytes = bytes.get(at..at + len).unwrap_or_default();
    bytes.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte))
}

fn text(table: &[u8], at: u64) -> String {
    let rest = table.get(at as usize..).unwrap_or_default();
    std::ffi::CStr::from_bytes_until_nul(rest).unwrap_or_default().to_string_lossy().into_owned()
}

impl Elf {
    /// None unless `path` is a little-endian file of 64 bits with sections.
    pub fn read(path: &Path) -> Option<Elf> {
        let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
        let part = |at: u64, len: u64| {
            let mut bytes = vec![0; Some(len).filter(|len| *len <= MOST_TABLE_BYTES)? as usize];
            file.read_exact_at(&mut bytes, at).ok().map(|()| bytes)
        };
        let header = part(0, 64).filter(|header| header.starts_with(b"\x7fELF\x02\x01"))?;
        let table = part(number(&header, 40, 8), number(&header, 60, 2) * 64)?;
        let sections: Vec<&[u8]> = table.chunks(64).collect();
        let contents = |index: u64| {
            let section = sections.get(index as usize)?;
            part(number(section, 24, 8), number(section, 32, 8))
        };
        let names = contents(number(&header, 62, 2))?;
        let is_kernels =
            |section: &&[u8]| text(&names, number(section, 0, 4)) == ".nvFatBinSegment";
        let mut elf = Elf { has_kernels: sections.iter().any(is_kernels), ..Elf::default() };
        if let Some(index) = sections.iter().position(|section| number(section, 4, 4) == DYNAMIC) {
            let strings = contents(number(sections[index], 40, 4))?;
            for entry in contents(index as u64)?.chunks(16) {
                let (tag, value) = (number(entry, 0, 8), || text(&strings, number(entry, 8, 8)));
                if tag == NEEDED {
                    elf.needed.push(value());
                } else if SEARCH_PATHS.contains(&tag) {
                    elf.search_paths.extend(value().split(':').map(str::to_owned));
                }
            }
        }
        Some(elf)
    }

    pub fn needs(&self, prefix: &str) -> bool {
        self.needed.iter().any(|name| name.starts_with(prefix))
    }
}

#[cfg(test)]
mod tests {
    use dovetail_model::scramble;

    use super::*;

    #[test]
    fn a_library_names_what_it_needs_however_it_is_damaged() {
        let whole = include_bytes!(concat!(env!("OUT_DIR"), "/libcudart.so.12"));
        let file = tempfile::NamedTempFile::new().unwrap();
        let read =
            |bytes: &[u8]| std::fs::write(&file, bytes).map(|()| Elf::read(file.path())).unwrap();
        assert_eq!(read(whole).unwrap().needed, ["libdovetail_cuda.so"]);
        for seed in 0..300 {
            let mut bytes = whole.to_vec();
            for turn in 0..20 {
                // The header, and the table of sections at the end.
                let [place, value] =
                    [0, 1].map(|part| scramble(seed << 8 | turn << 1 | part) as usize);
                let at = if turn == 0 { place % 64 } else { whole.len() - 1 - place % 900 };
                bytes[at] = value as u8;
            }
            assert!(read(&bytes).is_none_or(|elf| !elf.has_kernels));
        }
    }
}
