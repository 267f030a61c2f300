use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use crate::{Error, Result};

/// Bytes of a trace. A stored trace holds them all itself, so that reading one opens no other file.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// In memory.
    Bytes(Arc<[u8]>),
    /// In a file, since a real program may move more than memory holds.
    File(Arc<Path>, Range<u64>),
}

impl Data {
    /// The number of bytes.
    pub fn size(&self) -> u64 {
        match self {
            Data::Bytes(bytes) => bytes.len() as u64,
            Data::File(_, range) => range.end - range.start,
        }
    }

    /// All the bytes.
    pub fn load(&self) -> Result<Arc<[u8]>> {
        match self {
            Data::Bytes(bytes) => Ok(bytes.clone()),
            Data::File(..) => self.load_part(0..self.size()),
        }
    }

    /// The bytes in `part`, which lies within them.
    pub fn load_part(&self, part: Range<u64>) -> Result<Arc<[u8]>> {
        let (path, start) = match self {
            Data::Bytes(bytes) => return Ok(bytes[part.start as usize..part.end as usize].into()),
            Data::File(path, range) => (path, range.start + part.start),
        };
        let mut bytes: Arc<[u8]> = (part.start as usize..part.end as usize).map(|_| 0).collect();
        let mut read = || {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(Arc::make_mut(&mut bytes))
        };
        read()
            .map_err(|cause| Error::System(format!("cannot read {}: {cause}", path.display())))?;
        Ok(bytes)
    }
}

impl From<&[u8]> for Data {
    fn from(bytes: &[u8]) -> Data {
        Data::Bytes(bytes.into())
    }
}

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&hex::encode(self.load().map_err(ser::Error::custom)?))
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Data, D::Error> {
        let bytes = hex::decode(String::deserialize(input)?).map_err(serde::de::Error::custom)?;
        Ok(Data::Bytes(bytes.into()))
    }
}
