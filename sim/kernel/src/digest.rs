//! Hashes that stand for what they were made from.

use std::hash::{Hash, Hasher};

use sha2::{Digest, Sha256};

/// The first 64 bits of the SHA-256 of `value`. Launches and kernels with equal hashes are taken to
/// be the same, and a quicker hash has collisions that ordinary arguments can meet.
pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = Sha256Hasher(Sha256::new());
    value.hash(&mut hasher);
    hasher.finish()
}

struct Sha256Hasher(Sha256);

impl Hasher for Sha256Hasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize()[..8].iter().fold(0, |bits, byte| bits << 8 | u64::from(*byte))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_start_of_the_sha_256() {
        // The first example of FIPS 180-2, "abc".
        assert_eq!(hash_of((b'a', b'b', b'c')), 0xba78_16bf_8f01_cfea);
    }
}
