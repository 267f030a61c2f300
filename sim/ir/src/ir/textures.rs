//! What an [`Op::Texture`](super::Op::Texture) does.

/// A use of one of CUDA's textures or surfaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureCall {
    /// What it does.
    pub action: TextureAction,
    /// The coordinates that count, from 1 to 3. A cube map's three are a direction.
    pub dimensions: u8,
}

/// What a [`TextureCall`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum TextureAction {
    /// The texel at floating-point coordinates, as the descriptor filters it.
    Sample,
    /// The texel at whole coordinates.
    Fetch,
    /// This component of each of the four texels that `Sample` would filter.
    Gather(u8),
    /// The width, the height, the depth and the layers.
    Size,
    /// Up to 16 bytes of a surface, as little-endian words. `x` counts bytes.
    Load { bytes: u8, outside: Outside },
    /// The same, from the operands after the layer.
    Store { bytes: u8, outside: Outside },
}

/// What an access past the edge of a surface does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Outside {
    Trap,
    Clamp,
    /// A load gives 0, and a store is dropped.
    Zero,
}
