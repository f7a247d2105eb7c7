//! The devices, and how each borrows foreign memory.

use std::borrow::{Borrow, BorrowMut};
use std::ptr::{slice_from_raw_parts_mut, with_exposed_provenance_mut};
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use warploom::backend::{Cpu, Device};
use warploom::tensor::Element;

/// A device that takes memory by its address.
pub trait Lend: Device {
    /// What stands for a buffer.
    type Loan<T: Element>: BorrowMut<Self::Buffer<T>>;

    /// # Safety
    ///
    /// The elements are aligned, are on this device, and outlive the result. Nothing else writes to them, nor reads them
    /// if the result is borrowed mutably.
    unsafe fn loan<T: Element>(&self, address: u64, length: usize) -> Self::Loan<T>;
}

/// Memory on the host. It becomes a mutable slice only for an output.
pub struct RawHostSlice<T>(*mut [T]);

impl<T> Borrow<[T]> for RawHostSlice<T> {
    fn borrow(&self) -> &[T] {
        // SAFETY: the caller of `loan` has vouched for the memory.
        unsafe { &*self.0 }
    }
}

impl<T> BorrowMut<[T]> for RawHostSlice<T> {
    fn borrow_mut(&mut self) -> &mut [T] {
        // SAFETY: as above.
        unsafe { &mut *self.0 }
    }
}

impl Lend for Cpu {
    type Loan<T: Element> = RawHostSlice<T>;

    unsafe fn loan<T: Element>(&self, address: u64, length: usize) -> RawHostSlice<T> {
        RawHostSlice(slice_from_raw_parts_mut(with_exposed_provenance_mut(address as usize), length))
    }
}

pub fn cpu() -> Cpu {
    // A forked process, such as a data loader's, has rayon's pool without its threads, and would wait for them for ever.
    static IS_FORKED: AtomicBool = AtomicBool::new(false);
    static CPU: LazyLock<Cpu> = LazyLock::new(|| {
        // Comparing process IDs would take a system call each time.
        #[cfg(unix)]
        {
            extern "C" fn in_child() {
                IS_FORKED.store(true, Relaxed);
            }
            // SAFETY: the handler only stores to an atomic.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        }
        Cpu::new().with_spin(Duration::from_micros(200))
    });
    if IS_FORKED.load(Relaxed) { CPU.with_threads(1) } else { *CPU }
}

#[cfg(feature = "cuda")]
pub mod cuda {
    use std::collections::btree_map::{BTreeMap, Entry};
    use std::sync::{Mutex, PoisonError};

    use warploom::tensor::Element;
    use warploom_cuda::cudarc::driver::result::ctx;
    use warploom_cuda::{Cuda, CudaError, RawSlice, Views};

    /// A card, on a framework's stream.
    pub type Card = Cuda<Views>;

    impl super::Lend for Card {
        type Loan<T: Element> = RawSlice<T>;

        unsafe fn loan<T: Element>(&self, address: u64, length: usize) -> RawSlice<T> {
            // SAFETY: the caller vouches for the memory, and the stream is the device's own.
            unsafe { RawSlice::new(self, address, length, self.stream().cu_stream()) }
        }
    }

    /// Calls `work` with the card of this number.
    ///
    /// # Safety
    ///
    /// `stream` belongs to the card's primary context, and outlives the call.
    pub unsafe fn with_card<R>(ordinal: usize, stream: usize, work: impl FnOnce(Card) -> R) -> Result<R, CudaError> {
        static CARDS: Mutex<BTreeMap<usize, Card>> = Mutex::new(BTreeMap::new());
        let (before, mut cards) = (ctx::get_current()?, CARDS.lock().unwrap_or_else(PoisonError::into_inner));
        let first = match cards.entry(ordinal) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let card = entry.insert(Cuda::on_device(ordinal)?.views());
                // SAFETY: this object's only buffers are a launch's own, which stay on its stream.
                unsafe { card.stream().context().disable_event_tracking() };
                card
            }
        };
        let context = first.stream().context();
        let other = before.filter(|&before| before != context.cu_ctx());
        // SAFETY: the caller vouches for the stream.
        let card = first.on_stream(unsafe { context.wrap_borrowed_stream(stream as _) });
        drop(cards);
        let result = work(card);
        // The thread's context is the framework's current device, which a launch on another card has changed.
        // SAFETY: it was this thread's context a moment ago.
        other.map_or(Ok(()), |other| unsafe { ctx::set_current(other) })?;
        Ok(result)
    }
}
