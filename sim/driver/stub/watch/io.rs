//! The C library's functions that hand a buffer to the kernel. That fails on a protected page and
//! raises no signal, so each opens its buffer first.

use crate::pages;
use crate::wire::WRITES;

const READS: u64 = 0;
/// The kernel refuses more.
const MOST_VECTORS: usize = 1024;

/// None of these takes more, and in C's convention a function ignores the rest.
type Function = extern "C" fn(usize, usize, usize, usize, usize, usize) -> isize;

/// Makes `call` with `buffers` open. It gives how many items of `size` bytes it has moved.
fn lending(
    buffers: impl Iterator<Item = [usize; 2]> + Clone,
    size: usize,
    flags: u64,
    call: impl FnOnce() -> isize,
) -> isize {
    let buffers = buffers.map(|[start, len]| [start, start.saturating_add(len)]);
    if !buffers.clone().any(pages::concerns) {
        return call();
    }
    buffers.clone().for_each(pages::lend);
    let result = call();
    let mut left = (result.max(0) as usize).saturating_mul(size);
    for bytes in buffers {
        pages::take_back(bytes, left, flags);
        left = left.saturating_sub(bytes[1] - bytes[0]);
    }
    result
}

/// The `count` entries of an array of `struct iovec`.
fn vectors(at: usize, count: usize) -> impl Iterator<Item = [usize; 2]> + Clone {
    let count = Some(count as u32 as usize).filter(|count| at != 0 && *count <= MOST_VECTORS);
    // SAFETY: the program has passed so many.
    (0..count.unwrap_or(0)).map(move |index| unsafe { *(at as *const [usize; 2]).add(index) })
}

/// The buffers of a `struct msghdr`.
fn message(at: usize) -> impl Iterator<Item = [usize; 2]> + Clone {
    // SAFETY: the program has passed one, whose third and fourth words are its vectors.
    let [_, _, first, count] = if at == 0 { [0; 4] } else { unsafe { *(at as *const [usize; 4]) } };
    vectors(first, count)
}

fn one(start: usize, len: usize) -> impl Iterator<Item = [usize; 2]> + Clone {
    std::iter::once([start, len])
}

macro_rules! lend {
    ($($flags:ident $($name:ident)*: |$words:ident| $buffers:expr, $size:expr;)*) => {$($(
        #[unsafe(no_mangle)]
        extern "C" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> isize {
            let ($words, next) = ([a, b, c, d, e, f], next!($name as Function));
            lending($buffers, $size, $flags, || next(a, b, c, d, e, f))
        }
    )*)*};
}

lend! {
    READS write pwrite pwrite64 send sendto: |a| one(a[1], a[2]), 1;
    READS writev pwritev pwritev64 pwritev2 pwritev64v2: |a| vectors(a[1], a[2]), 1;
    READS sendmsg: |a| message(a[1]), 1;
    READS fwrite fwrite_unlocked: |a| one(a[0], a[1].saturating_mul(a[2])), a[1];
    WRITES read pread pread64 recv recvfrom: |a| one(a[1], a[2]), 1;
    WRITES __read_chk __pread_chk __pread64_chk __recv_chk __recvfrom_chk: |a| one(a[1], a[2]), 1;
    WRITES readv preadv preadv64 preadv2 preadv64v2: |a| vectors(a[1], a[2]), 1;
    WRITES recvmsg: |a| message(a[1]), 1;
    WRITES getrandom: |a| one(a[0], a[1]), 1;
    WRITES fread fread_unlocked: |a| one(a[0], a[1].saturating_mul(a[2])), a[1];
    WRITES __fread_chk __fread_unlocked_chk: |a| one(a[0], a[2].saturating_mul(a[3])), a[2];
}
