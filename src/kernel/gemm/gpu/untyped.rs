//! Kernel arguments whose buffers have no element type on the host, so that one job serves every kernel.

use bytemuck::{Pod, Zeroable};
use typenum::U16;

use super::batched::Batched;
use super::tensor_core::Line;
use crate::backend::{Backend, Batch, Global, GlobalMut, Hopper, KernelArgument, TensorMap, TensorMapMut};
use crate::layout::{Layout, TensorLayout};
use crate::tensor::{Element, Tensor};
use crate::tile::TmaOutput;
#[cfg(feature = "std")]
use crate::{
    backend::{Device, borrowed::Buffer, describe_panels},
    shape::{Extent, PitchLinearCoord},
    tensor::Matrix,
};

/// A checked batch of matrices, which the host lends to a launch.
#[cfg(feature = "std")]
pub struct Lent<'a, D> {
    pub(super) buffer: &'a mut dyn Buffer<D>,
    pub(super) form: Matrix<()>,
    pub(super) element_bytes: usize,
}

#[cfg(feature = "std")]
impl<'a, D: Device> Lent<'a, D> {
    pub(super) fn lend(&mut self) -> Lent<'_, D> {
        Lent { buffer: self.buffer, form: self.form, element_bytes: self.element_bytes }
    }

    /// The largest power of two, up to 16, that divides the address of every line.
    pub(super) fn alignment_of_starts(&self, device: &D) -> u32 {
        let stride = if self.form.lines().0 > 1 { self.form.leading_dimension() } else { 0 };
        let first = self.buffer.measure(device).1 + self.form.start() * self.element_bytes;
        1 << (first | ((stride | self.form.batch_stride()) * self.element_bytes) | 16).trailing_zeros()
    }

    /// The largest that also divides the size of every line.
    pub(super) fn alignment(&self, device: &D) -> u32 {
        self.alignment_of_starts(device).min(1 << ((self.form.lines().1 * self.element_bytes) | 16).trailing_zeros())
    }

    fn layout(&self) -> TensorLayout<(i32, i32, i32)> {
        Batched::try_from(self.form).expect("a job's matrices have passed their checks").layout()
    }

    fn send<'loan>(self, device: &'loan D, loans: &mut D::Loans<'loan>, name: &'static str) -> RawMatrices
    where
        'a: 'loan,
    {
        let (layout, address) = (self.layout(), self.buffer.lend(device, loans, name));
        let (strides, extents) = (layout.strides().into(), layout.extents().into());
        RawMatrices { address, origin: layout.origin(), strides, extents, map: 0 }
    }

    /// Also lends a tensor map whose boxes are `lines` lines of 128 bytes.
    fn send_mapped<'loan, T: Element>(
        self,
        device: &'loan D,
        loans: &mut D::Loans<'loan>,
        name: &'static str,
        lines: u32,
        is_row_major: bool,
    ) -> RawMatrices
    where
        'a: 'loan,
    {
        let (panel, size) = (PitchLinearCoord::new(Line::<T>::VALUE as i32, lines as i32), size_of::<T>() as i64);
        let description =
            describe_panels(self.layout(), self.buffer.measure(device).1, false, size, panel, is_row_major);
        let raw = self.send(device, loans, name);
        RawMatrices { map: 1 + device.lend_map(loans, name, raw.address, description) as u32, ..raw }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RawMatrices {
    address: u64,
    origin: i64,
    strides: [i64; 3],
    extents: [i32; 3],
    /// One more than the number of the tensor map, or 0 if there is none.
    map: u32,
}

/// A batch of matrices.
#[derive(Clone, Copy)]
pub struct Untyped<P>(pub Batched<P>);

macro_rules! untyped {
    ($($pointer:ident),*) => {$(
        impl<B: Backend, T: Element> KernelArgument for Untyped<$pointer<B, T>> {
            #[cfg(feature = "std")]
            type OnHost<'a, D: Device> = Lent<'a, D>;
            type Backend = B;
            type Raw = RawMatrices;

            #[cfg(feature = "std")]
            fn send<'a: 'loan, 'loan, D: Device>(
                device: &'loan D,
                loans: &mut D::Loans<'loan>,
                name: &'static str,
                lent: Lent<'a, D>,
            ) -> RawMatrices {
                lent.send(device, loans, name)
            }

            #[inline(always)]
            fn receive(thread: B, raw: RawMatrices) -> Self {
                let layout = TensorLayout::new(raw.extents.into(), raw.strides.into()).starting_at(raw.origin);
                Self(Tensor::new($pointer::receive(thread, raw.address), layout))
            }
        }

        impl<B: Backend, T: Element> Untyped<$pointer<B, T>> {
            /// The matrices, if their elements are really of `U`.
            #[inline(always)]
            pub fn of<U: Element>(self) -> Batched<$pointer<B, U>> {
                let (pointer, layout) = self.0.into_parts();
                Tensor::new(pointer.cast(), layout)
            }
        }
    )*};
}

untyped!(Global, GlobalMut);

/// A or B, as a tensor map. The host chooses the number of lines in a box, in place of `Tile`.
///
/// It must be the launch's map of this `NUMBER`, which as a constant shortens the producer's loop.
pub struct Mapped<B: Hopper, T, L, Tile, const NUMBER: u32> {
    pub map: TensorMap<B, T, L, Tile>,
    pub matrices: u32,
}

impl<B: Hopper, T: Element, L: Layout, Tile, const NUMBER: u32> KernelArgument for Mapped<B, T, L, Tile, NUMBER> {
    #[cfg(feature = "std")]
    type OnHost<'a, D: Device> = (Lent<'a, D>, u32);
    type Backend = B;
    type Raw = RawMatrices;
    const TENSOR_MAPS: usize = 1;

    #[cfg(feature = "std")]
    fn send<'a: 'loan, 'loan, D: Device>(
        device: &'loan D,
        loans: &mut D::Loans<'loan>,
        name: &'static str,
        (lent, lines): (Lent<'a, D>, u32),
    ) -> RawMatrices {
        lent.send_mapped::<T>(device, loans, name, lines, L::STRIDED_FIRST)
    }

    #[inline(always)]
    fn receive(thread: B, raw: RawMatrices) -> Self {
        let map = TensorMap::numbered(Global::receive(thread, raw.address), NUMBER.into());
        Self { map, matrices: raw.extents[0] as u32 }
    }
}

/// D, with a tensor map for patches if the host says that TMA is to write it.
#[derive(Clone, Copy)]
pub struct Destination<B: Hopper, T: Element> {
    pub matrices: Untyped<GlobalMut<B, T>>,
    pub map: Option<TmaOutput<B, T, U16, Line<T>, Batch>>,
}

impl<B: Hopper, T: Element> KernelArgument for Destination<B, T> {
    #[cfg(feature = "std")]
    type OnHost<'a, D: Device> = (Lent<'a, D>, bool);
    type Backend = B;
    type Raw = RawMatrices;
    const TENSOR_MAPS: usize = 1;

    #[cfg(feature = "std")]
    fn send<'a: 'loan, 'loan, D: Device>(
        device: &'loan D,
        loans: &mut D::Loans<'loan>,
        name: &'static str,
        (lent, by_tma): (Lent<'a, D>, bool),
    ) -> RawMatrices {
        if by_tma { lent.send_mapped::<T>(device, loans, name, 16, true) } else { lent.send(device, loans, name) }
    }

    #[inline(always)]
    fn receive(thread: B, raw: RawMatrices) -> Self {
        let map = TensorMapMut::numbered(GlobalMut::receive(thread, raw.address), raw.map.wrapping_sub(1).into());
        Self { matrices: Untyped::receive(thread, raw), map: (raw.map > 0).then_some(map) }
    }
}
