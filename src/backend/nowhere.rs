//! A back end with no threads. A kernel's launcher has no back end, and names the kernel's types with this one.

use half::f16;
use typenum::{U2, U4, U8};

use super::atomic::AtomicOperation;
use super::products::Product;
use super::{
    Address, Ampere, Backend, Dim3, Global, Hopper, Ordering, Shared, Site, TensorCoreElement, Volta, Warp, Window,
};
use crate::Sealed;
use crate::shape::{Extent, Times};
use crate::tensor::{Element, Fragment, Scalar};

/// An uninhabited back end that has every capability.
#[derive(Clone, Copy)]
pub enum Nowhere {}

impl Sealed for Nowhere {}

macro_rules! never_called {
    ($($name:ident $([$($generics:tt)*])? ($($parameter:ty),*) $(-> $result:ty)?;)*) => {$(
        fn $name $(<$($generics)*>)? (self $(, _: $parameter)*) $(-> $result)? {
            match self {}
        }
    )*};
}

impl Address for Nowhere {
    never_called! {
        offset(i64) -> Self;
        misalignment() -> u32;
        load_if[T: Element](Site, &mut [T], bool);
        load_window[T: Element](Site, &mut [T], Window);
        store_if[T: Element](Site, &[T], bool);
        store_window[T: Element](Site, &[T], Window);
        atomic(Site, AtomicOperation, Ordering) -> u32;
    }
}

impl Backend for Nowhere {
    const VECTOR_BYTES: usize = 16;
    type GlobalAddress = Self;
    type SharedAddress = Self;

    never_called! {
        global_address(u64) -> Self;
        shared_address() -> Self;
        thread_index() -> u32;
        block_index() -> Dim3;
        grid() -> Dim3;
        barrier();
        require(bool, &'static str);
        multiply_add[T: Scalar, N: Extent](T, Fragment<T, N>, Fragment<T, N>) -> Fragment<T, N>;
        rsqrt(f32) -> f32;
        square_root(f32) -> f32;
    }
}

impl Warp for Nowhere {
    never_called! {
        warp_barrier();
        shuffle[T: Element](T, u32) -> T;
    }
}

impl Volta for Nowhere {
    never_called! {
        mma_m8n8k4_at(Site, Fragment<f16, U4>, Fragment<f16, U4>, Fragment<f32, U8>, [bool; 2]) -> Fragment<f32, U8>;
    }
}

impl Ampere for Nowhere {
    never_called! {
        copy_async_at[T: Element, Bytes: Extent](Site, Shared<Self, T>, Global<Self, T>, bool);
        commit_copies();
        wait_for_copies[Pending: Extent]();
        load_matrices_at[T: Element, N: Extent](Site, Shared<Self, T>, bool) -> Fragment<T, N>;
        mma_m16n8_at[T: TensorCoreElement](
            Site, Fragment<T, Times<U4, T::PerWord>>, Fragment<T, Times<U2, T::PerWord>>, Fragment<T::Sum, U4>
        ) -> Fragment<T::Sum, U4>;
    }
}

impl Hopper for Nowhere {
    never_called! {
        cluster_rank() -> u32;
        cluster_barrier();
        load_remote(Site, Shared<Self, u32>, u32) -> Fragment<u32, U4>;
        store_matrices(Site, Shared<Self, u16>, Fragment<u32, U4>, bool);
        warpgroup_barrier();
        release_registers[N: Extent]();
        claim_registers[N: Extent]();
        init_phases(Shared<Self, u64>, u32);
        publish_phases();
        arrive_expecting(Shared<Self, u64>, u32);
        arrive(Shared<Self, u64>, u32);
        arrive_relaxed(Shared<Self, u64>, u32);
        wait_for_phase(Shared<Self, u64>, u32);
        wait_for_local_phase(Shared<Self, u64>, u32);
        fence_stores();
        commit_bulk_stores();
        wait_for_bulk_stores[Pending: Extent]();
        wait_for_products[Pending: Extent]();
        shared_offset(Self) -> u32;
        open_group();
        close_group(Site) -> u64;
        wgmma[P: Product, N: Extent, const ADDS: bool](Site, &mut Fragment<u32, N>, [u64; 2]);
        wgmma_held[P: Product, N: Extent](Site, &mut Fragment<u32, N>, [u32; 4], u64);
        bulk_load(Site, u64, &[i32], Self, Shared<Self, u64>, u16);
        bulk_store(Site, u64, &[i32], Self);
    }
}
