use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::SeedableRng;

/// The random numbers of one `purpose`. Streams are independent, so a new use of randomness
/// never shifts the numbers of another, and every policy meets the same inputs and costs.
pub fn random_stream(seed: u64, purpose: &str) -> ChaCha8Rng {
    // FNV-1a: stored results depend on it, and the standard hasher may change between releases.
    let stream = purpose.bytes().fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    generator.set_stream(stream);
    generator
}

/// Well-mixed bits that depend on `index` alone: SplitMix64's finaliser.
#[inline]
pub fn scramble(index: u64) -> u64 {
    let mixed = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}
