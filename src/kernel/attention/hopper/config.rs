//! The tiles for each size of head, and the layout of a block's shared memory.

use core::marker::PhantomData;

use typenum::{U1, U2, U32, U64, U96, U112, U128, U160, U192, U256};

use crate::backend::Hopper;
use crate::kernel::attention::Half;
use crate::kernel::attention::retry::Retries;
use crate::layout::{AsRowMajor, Swizzled64};
use crate::shape::{Extent, Times};
use crate::tile::{ByTma, Mbarrier, Ring, SharedStorage, SharedTile};

/// For heads of up to `H` elements, whose scores are only scaled.
pub struct Unmodified<H>(PhantomData<H>);

/// For heads of up to `H` elements, with any changes to the scores. Fewer keys leave registers for those.
pub struct Modified<H>(PhantomData<H>);

pub trait Config: 'static {
    const NAME: &'static str;
    const IS_MODIFIED: bool;
    /// The elements of a head that are multiplied, and those that are stored, in whole lines of the swizzle.
    type H: Extent;
    type Stored: Extent;
    /// The keys in a tile.
    type Keys: Extent;
}

macro_rules! configs {
    ($($kind:ident<$h:ty> = $name:literal, $is_modified:literal: $($part:ident $extent:ty),*;)*) => {$(
        impl Config for $kind<$h> {
            const NAME: &'static str = $name;
            const IS_MODIFIED: bool = $is_modified;
            type H = $h;
            $(type $part = $extent;)*
        }
    )*};
}

configs! {
    Unmodified<U64> = "64", false: Stored U64, Keys U128;
    Unmodified<U96> = "96", false: Stored U128, Keys U128;
    Unmodified<U128> = "128", false: Stored U128, Keys U128;
    Unmodified<U160> = "160", false: Stored U192, Keys U112;
    Unmodified<U192> = "192", false: Stored U192, Keys U112;
    Unmodified<U256> = "256", false: Stored U256, Keys U64;
    Modified<U64> = "64_modified", true: Stored U64, Keys U64;
    Modified<U128> = "128_modified", true: Stored U128, Keys U64;
    Modified<U256> = "256_modified", true: Stored U256, Keys U32;
}

/// The warpgroups that each take 64 of a tile's queries.
pub type Consumers = U2;
pub type Queries = U128;
pub const QUERIES: u32 = Queries::VALUE as u32;

pub type Stages<B, T, C, Rows, Count> = Ring<SharedTile<B, T, Rows, <C as Config>::Stored>, Count, ByTma<Consumers>>;

#[derive(SharedStorage)]
pub struct Memory<B: Hopper, T: Half, C: Config> {
    pub queries: Stages<B, T, C, Queries, U1>,
    pub keys: Stages<B, T, C, C::Keys, U2>,
    pub values: Stages<B, T, C, C::Keys, U2>,
    /// The results pass through here, to leave in whole vectors.
    pub results: SharedTile<B, T, Queries, U32, AsRowMajor<Swizzled64<T>>>,
    pub retries: Retries<B, Consumers>,
    /// The consumers meet here once they have cleared the values past a sequence's end.
    pub cleared: Mbarrier<B, Times<Consumers, U128>>,
}
