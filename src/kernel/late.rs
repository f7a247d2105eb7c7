//! A kernel argument that is read only where it is used.

#[cfg(feature = "std")]
use crate::backend::Device;
use crate::backend::{KernelArgument, Wire};

/// The argument `A`, still in the kernel's parameters.
///
/// The compiler would else work out all that follows from it once, and keep that in the main loop's registers.
pub struct Late<A: KernelArgument>(A::Backend, A::Raw);

impl<A: KernelArgument> Late<A> {
    #[inline(always)]
    pub fn get(&self) -> A {
        A::receive(self.0, self.1.pinned(self.0))
    }
}

impl<A: KernelArgument> KernelArgument for Late<A> {
    #[cfg(feature = "std")]
    type OnHost<'a, D: Device> = A::OnHost<'a, D>;
    type Backend = A::Backend;
    type Raw = A::Raw;
    const TENSOR_MAPS: usize = A::TENSOR_MAPS;

    #[cfg(feature = "std")]
    fn send<'a: 'loan, 'loan, D: Device>(
        device: &'loan D,
        loans: &mut D::Loans<'loan>,
        name: &'static str,
        value: Self::OnHost<'a, D>,
    ) -> A::Raw {
        A::send(device, loans, name, value)
    }

    #[inline(always)]
    fn receive(thread: A::Backend, raw: A::Raw) -> Self {
        Self(thread, raw)
    }
}
