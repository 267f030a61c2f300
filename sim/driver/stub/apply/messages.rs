//! What the library in a program and `sim apply` say to each other.
//!
//! Each request has a connection of its own, and starts with its kind and the id of its process. The
//! library cannot use serde, since it is compiled without dependencies.

/// The environment variable that holds the path of the socket.
pub const SOCKET_VARIABLE: &str = "DOVETAIL_APPLY";

/// The kinds of request, each with what follows it and its answer.
pub mod kind {
    /// Nothing, and [`Settings`](super::Settings).
    pub const SETTINGS: u64 = 0;
    /// [`Registered`](super::Registered), and [`Loaded`](super::Loaded).
    pub const MODULES: u64 = 1;
    /// [`Sequence`](super::Sequence), and [`Tables`](super::Tables).
    pub const FLAGS: u64 = 2;
    /// A sentence for the user.
    pub const WARNING: u64 = 3;
    /// A sentence that says why the program cannot go on.
    pub const REFUSAL: u64 = 4;
    /// [`Report`](super::Report).
    pub const REPORT: u64 = 5;
    /// Nothing, after the program has loaded a library. The answer is whether it may go on.
    pub const LIBRARIES: u64 = 6;
}

pub trait Message: Sized {
    fn put(&self, bytes: &mut Vec<u8>);
    fn take(bytes: &mut &[u8]) -> Option<Self>;
}

macro_rules! numbers {
    ($($type:ty)*) => {$(
        impl Message for $type {
            fn put(&self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_ne_bytes());
            }
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let (own, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_ne_bytes(*own))
            }
        }
    )*};
}

numbers!(u32 u64);

impl Message for () {
    fn put(&self, _: &mut Vec<u8>) {}
    fn take(_: &mut &[u8]) -> Option<()> {
        Some(())
    }
}

impl Message for bool {
    fn put(&self, bytes: &mut Vec<u8>) {
        u32::from(*self).put(bytes);
    }
    fn take(bytes: &mut &[u8]) -> Option<bool> {
        u32::take(bytes).map(|it| it != 0)
    }
}

/// Numbers as they lie in memory, which a large table crosses in one copy.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bytes(pub Vec<u8>);

impl Message for Bytes {
    fn put(&self, bytes: &mut Vec<u8>) {
        (self.0.len() as u64).put(bytes);
        bytes.extend_from_slice(&self.0);
    }
    fn take(bytes: &mut &[u8]) -> Option<Bytes> {
        let len = u64::take(bytes)? as usize;
        bytes.split_off(..len).map(|it| Bytes(it.to_vec()))
    }
}

impl Message for String {
    fn put(&self, bytes: &mut Vec<u8>) {
        Bytes(self.clone().into_bytes()).put(bytes);
    }
    fn take(bytes: &mut &[u8]) -> Option<String> {
        String::from_utf8(Bytes::take(bytes)?.0).ok()
    }
}

impl<T: Message> Message for Vec<T> {
    fn put(&self, bytes: &mut Vec<u8>) {
        (self.len() as u64).put(bytes);
        self.iter().for_each(|item| item.put(bytes));
    }
    fn take(bytes: &mut &[u8]) -> Option<Vec<T>> {
        (0..u64::take(bytes)?).map(|_| T::take(bytes)).collect()
    }
}

impl<T: Message> Message for Option<T> {
    fn put(&self, bytes: &mut Vec<u8>) {
        self.is_some().put(bytes);
        self.iter().for_each(|item| item.put(bytes));
    }
    fn take(bytes: &mut &[u8]) -> Option<Option<T>> {
        if bool::take(bytes)? { T::take(bytes).map(Some) } else { Some(None) }
    }
}

impl<T: Message> Message for [T; 3] {
    fn put(&self, bytes: &mut Vec<u8>) {
        self.iter().for_each(|item| item.put(bytes));
    }
    fn take(bytes: &mut &[u8]) -> Option<[T; 3]> {
        Some([T::take(bytes)?, T::take(bytes)?, T::take(bytes)?])
    }
}

macro_rules! messages {
    ($($(#[$about:meta])* struct $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name { $($(#[$doc])* pub $field: $type,)* }

        impl Message for $name {
            fn put(&self, bytes: &mut Vec<u8>) {
                $(self.$field.put(bytes);)*
            }
            fn take(bytes: &mut &[u8]) -> Option<$name> {
                Some($name { $($field: Message::take(bytes)?,)* })
            }
        }
    )*};
}

messages! {
    struct Settings {
        /// Whether Dovetail's own runtime stands in for the GPU.
        is_simulated: bool,
        /// Whether a sequence gets barriers where those prove faster.
        has_trials: bool,
        /// As in `dovetail_plan::sequences`.
        cut_at_launch: u32,
        cut_at_kernel: u32,
        most_launches: u32,
        plain_occurrences: u32,
        measures_time: bool,
        hashes_reads: bool,
        /// Files that may be NVIDIA's runtime, for a program that is not linked with it.
        runtimes: Vec<String>,
        /// The offset, the size and the attribute of each number in CUDA 12's `cudaDeviceProp`.
        properties: Vec<[u32; 3]>,
    }

    /// The modules that a program has registered since it last asked.
    struct Registered {
        modules: Vec<Image>,
        /// Why kernels cannot be rewritten for this GPU and runtime.
        obstacle: Option<String>,
    }

    struct Image {
        /// The address of its `__fatBinC_Wrapper_t`.
        wrapper: u64,
        /// Whether it is PTX from `sim cc`, which NVIDIA's runtime does not know of.
        is_text: bool,
        has_managed_variables: bool,
        kernels: Vec<String>,
    }

    struct Loaded {
        programs: Vec<Program>,
        /// For each pair of kernels of which at least one is new.
        rules: Vec<Rule>,
    }

    /// Modules that are linked with each other.
    struct Program {
        /// Their indices in the request.
        modules: Vec<u32>,
        /// PTX with copies of its kernels.
        rewritten: Option<String>,
        /// PTX without those, if the runtime has nothing else to run.
        plain: Option<String>,
        has_variables: bool,
        kernels: Vec<Facts>,
    }

    /// What is known of a kernel.
    struct Facts {
        number: u32,
        symbol: String,
        name: String,
        parameter_bytes: Vec<u32>,
        /// The names of its copies.
        prelaunch: Option<String>,
        flags: Option<String>,
        /// Whether the first copy waits for the launch before, and does not only trigger.
        waits: bool,
        /// Whether it has a trigger or a wait of its own.
        is_programmatic: bool,
        /// Whether it ends without help and prints nothing, so that a wait for it may be needless.
        is_silent: bool,
        /// The words of its arguments from which addresses derive, unless others do too.
        address_words: Option<Vec<u32>>,
    }

    /// What the plan does to a launch of the kernel `to` after one of `from`.
    struct Rule {
        from: u32,
        to: u32,
        /// It holds from so many blocks on, up to the pair's next rule.
        least_blocks: u64,
        change: Option<Change>,
    }

    #[derive(Copy)]
    struct Change {
        prelaunch: bool,
        flags: bool,
        graph: bool,
        drop_wait: bool,
    }

    /// Launches that follow each other in a stream.
    struct Sequence {
        allocations: Vec<Allocation>,
        launches: Vec<Described>,
    }

    struct Allocation {
        address: u64,
        bytes: u64,
    }

    struct Described {
        kernel: u32,
        blocks: [u32; 3],
        threads: [u32; 3],
        shared_bytes: u32,
        /// Each argument starts a word.
        words: Vec<u64>,
        /// Whether its blocks are to poll flags of the launches before it.
        polls: bool,
    }

    /// What the blocks of a launch wait for.
    struct Table {
        /// The number of its first block's flag.
        first: u32,
        /// The length of each block's row. With 0 the launch waits for all before it.
        width: u32,
        /// Where its rows start, in bytes.
        offset: u64,
    }

    struct Tables {
        /// Of each launch that takes part.
        launches: Vec<Option<Table>>,
        /// Launches with equal rows share them.
        rows: Bytes,
    }

    /// What a process did.
    struct Report {
        launches: u64,
        prelaunched: u64,
        with_flags: u64,
        in_graphs: u64,
        /// Launches whose boundary the plan has in a graph.
        meant_for_graphs: u64,
        /// Launches that kept their barrier, since the plan lacks their boundary or it could not be changed.
        departed: u64,
        /// Launches for which the plan has flags, and that had a barrier.
        lacking_flags: u64,
        /// Launches that had a barrier since that proved faster.
        reverted: u64,
        dropped_waits: u64,
        busy_ns: u64,
        loading_ns: u64,
        /// Whether hashing has slowed the device, so that the time does not count.
        is_disturbed: bool,
        reads: Vec<Read>,
        unhashed_reads: u64,
    }

    /// Bytes that came from the device to the host.
    struct Read {
        bytes: u64,
        hash: u64,
        /// The launches before it.
        launches: u64,
    }
}
