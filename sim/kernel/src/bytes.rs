//! Scalars of 1, 2, 4 or 8 bytes in little-endian memory.

#[inline(always)]
pub fn read_bits(bytes: &[u8], offset: usize, size: u32) -> u64 {
    match size {
        1 => bytes[offset].into(),
        2 => u16::from_le_bytes(array(bytes, offset)).into(),
        4 => u32::from_le_bytes(array(bytes, offset)).into(),
        _ => u64::from_le_bytes(array(bytes, offset)),
    }
}

#[inline(always)]
fn array<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    let mut array = [0; N];
    array.copy_from_slice(&bytes[offset..offset + N]);
    array
}

#[inline(always)]
pub fn write_bits(bytes: &mut [u8], offset: usize, size: u32, bits: u64) {
    let (bytes, word) = (&mut bytes[offset..], bits.to_le_bytes());
    match size {
        1 => bytes[0] = word[0],
        2 => bytes[..2].copy_from_slice(&word[..2]),
        4 => bytes[..4].copy_from_slice(&word[..4]),
        _ => bytes[..8].copy_from_slice(&word),
    }
}
