//! A script's `build("x.cu")`: the PTX of one file, through the disk cache.

use std::path::Path;

use dovetail_model::Error;
use dovetail_spirv::tools::Cache;
use sha2::{Digest, Sha256};

use crate::cuda_file::CudaFile;
use crate::error::{BuildError, Result};
use crate::options::{Options, Phase, words_of};
use crate::session::Session;

const MAX_SOURCE_BYTES: u64 = 64 << 20;
/// Part of the cache's key. Raise it whenever `device_ir`, `device_code` or `repairs` changes what
/// it makes.
const REVISION: u32 = 1;

/// The PTX of the CUDA file `source`. `options` are nvcc's; a relative `-I` starts from the
/// source's folder.
pub fn compile(source: &Path, options: &str) -> dovetail_model::Result<String> {
    let place = format!("the build options `{options}`");
    let options = parse(&words_of(options, &place)?);
    let options = options.map_err(|error| Error::from(error).at(format!("in {place}")))?;
    let name = source.file_name().and_then(|name| name.to_str());
    let name = name.ok_or_else(|| Error::reading(source, "its name is not UTF-8"))?;
    read(source)?;
    // clang runs beside the source, so that the PTX names the file and no path.
    let mut session = Session::new(options, None)?;
    session.script_folder = Some(Path::new(".").join(source.parent().unwrap_or(source)));
    let Some(cache) = Cache::of_user() else {
        return Ok(CudaFile::new(&session, name).ptx()?);
    };
    let before = key(&session, name)?;
    if let Some(ptx) = cache.load(&before).and_then(|bytes| String::from_utf8(bytes).ok()) {
        return Ok(ptx);
    }
    let ptx = CudaFile::new(&session, name).ptx()?;
    // A file that was saved during the build must not be stored under its old contents.
    if key(&session, name)? == before {
        cache.store(&before, ptx.as_bytes());
    }
    Ok(ptx)
}

fn parse(words: &[String]) -> Result<Options> {
    let options = Options::parse(words)?;
    if let Some(file) = options.files.first() {
        return Err(BuildError::usage(format!("`{file}` is no flag, and a build has one file")));
    }
    if options.output.is_some() || options.phase > Phase::Ptx {
        return Err(BuildError::usage("a script's build gives a program, and no other output"));
    }
    Ok(options)
}

fn read(source: &Path) -> Result<Vec<u8>> {
    let facts = source.metadata().map_err(|cause| Error::reading(source, cause))?;
    if !facts.is_file() || facts.len() > MAX_SOURCE_BYTES {
        return Err(
            Error::reading(source, "a source must be a plain file of at most 64 MiB").into()
        );
    }
    Ok(std::fs::read(source).map_err(|cause| Error::reading(source, cause))?)
}

/// A hash of all that the PTX depends on. The toolkit's path stands for our headers, and the
/// preprocessor for any others.
fn key(session: &Session, name: &str) -> Result<String> {
    let (mut file, source) = (CudaFile::new(session, name), read(&session.folder().join(name))?);
    let settings = format!("{REVISION} {} {} {name}", session.clang.identity(), file.settings());
    let mut hash = Sha256::new_with_prefix(format!("{settings} {}", source.len()));
    hash.update(&source);
    let text = format!("{} {:?}", String::from_utf8_lossy(&source), session.options);
    let text = text.replace("\\\r\n", "").replace("\\\n", "");
    if ["include", "import", "embed", "__DATE__", "__TIME"].iter().any(|word| text.contains(word)) {
        hash.update(file.device_output(&["-E".into()])?);
    }
    Ok(hex::encode(hash.finalize()))
}
