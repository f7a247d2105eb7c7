//! Runs a launch on the device of its first array.

use std::panic::{AssertUnwindSafe, catch_unwind};

use warploom::backend::Cpu;

use crate::array::Place;
use crate::lent::Launch;
use crate::{Array, Error, Result, device};

/// A launch on a device of either kind.
pub enum AnyLaunch {
    /// On the CPU.
    Cpu(Launch<Cpu>),
    /// On a card.
    #[cfg(feature = "cuda")]
    Cuda(Launch<device::cuda::Card>),
}

/// Where a launch goes. It borrows no array, so the one that chose it can be an output.
pub struct Target {
    first: (&'static str, Place),
    #[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "only a card has streams"))]
    stream: usize,
    runner: fn(&mut (dyn FnMut() + Send)),
}

impl Target {
    /// The device and the stream of `array`.
    ///
    /// # Safety
    ///
    /// The array must outlive the result, since it may own the stream.
    pub unsafe fn of(name: &'static str, array: &Array) -> Result<Self> {
        let stream = if let Place::Cuda(ordinal) = array.place { array.owner.stream(ordinal)? } else { 0 };
        Ok(Self { first: (name, array.place), stream, runner: array.owner.runner() })
    }

    /// Calls `work` with the framework's lock released. A panic becomes an error.
    pub fn run<R: Send>(self, work: impl FnOnce(AnyLaunch) -> Result<R> + Send) -> Result<R> {
        let (mut work, mut result) = (Some(work), None);
        (self.runner)(&mut || result = work.take().map(|work| catch_unwind(AssertUnwindSafe(|| self.start(work)))));
        result.expect("a runner calls its launch").unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(Error::Failed(format!("the kernel panicked: {}", message.unwrap_or("it gave no reason"))))
        })
    }

    fn start<R>(&self, work: impl FnOnce(AnyLaunch) -> Result<R>) -> Result<R> {
        match self.first {
            // SAFETY: that is the array's place.
            (_, Place::Cpu) => work(AnyLaunch::Cpu(unsafe { Launch::new(device::cpu(), self.first) })),
            #[cfg(feature = "cuda")]
            // SAFETY: that is the array's card, and its owner vouches for the stream.
            (_, Place::Cuda(ordinal)) => unsafe {
                device::cuda::with_card(ordinal, self.stream, |card| {
                    work(AnyLaunch::Cuda(Launch::new(card, self.first)))
                })
                .map_err(|error| Error::Failed(error.to_string()))?
            },
            #[cfg(not(feature = "cuda"))]
            (name, place) => Err(Error::Unsupported(format!("`{name}` is on {place}, which needs the feature `cuda`"))),
        }
    }
}

/// Runs work that only a CPU can do. The launch then refuses any array on a card.
pub fn on_cpu<R: Send>(array: &Array, work: impl FnOnce(Launch<Cpu>) -> Result<R> + Send) -> Result<R> {
    if array.place != Place::Cpu {
        return Err(Error::Argument(format!("this needs an array on the CPU, and was given one on {}", array.place)));
    }
    // SAFETY: the array is borrowed until this returns.
    unsafe { Target::of("array", array) }?.run(|launch| match launch {
        AnyLaunch::Cpu(launch) => work(launch),
        #[cfg(feature = "cuda")]
        AnyLaunch::Cuda(_) => unreachable!("the array is on the CPU"),
    })
}

/// Runs one of two expressions with a `Launch`, by the device of an array that outlives them.
#[doc(hidden)]
#[macro_export]
macro_rules! __launch {
    ($name:expr, $array:expr, |$on:pat_param| $body:expr) => {
        $crate::__launch!($name, $array, |$on| $body, $body)
    };
    ($name:expr, $array:expr, |$on:pat_param| $on_cpu:expr, $on_card:expr) => {{
        let (name, array): (_, &$crate::Array) = ($name, &$array);
        // SAFETY: the array is one of the launch's arguments.
        let target = unsafe { $crate::internal::Target::of(name, array) };
        target.and_then(|target| {
            target.run(|launch| {
                $crate::__by_device!(launch, $on, $on_cpu, $on_card);
                $crate::Result::Ok(())
            })
        })
    }};
}

#[cfg(feature = "cuda")]
#[doc(hidden)]
#[macro_export]
macro_rules! __by_device {
    ($launch:ident, $on:pat_param, $on_cpu:expr, $on_card:expr) => {
        match $launch {
            $crate::internal::AnyLaunch::Cpu($on) => _ = $on_cpu,
            $crate::internal::AnyLaunch::Cuda($on) => _ = $on_card,
        }
    };
}

#[cfg(not(feature = "cuda"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __by_device {
    ($launch:ident, $on:pat_param, $on_cpu:expr, $on_card:expr) => {
        let $crate::internal::AnyLaunch::Cpu($on) = $launch;
        _ = $on_cpu;
    };
}

/// Runs a [block program](https://docs.rs/warploom/latest/warploom/manual/programs) on [`Array`]s, on their device.
///
/// After the launcher come the program's own arguments: `&array` for an input, `&mut array` for an output, and any other
/// expression for a scalar. An array has up to five axes, with any strides. Any that it lacks have the extent 1.
///
/// On a card the launch goes on the framework's current stream, and the macro returns once it is queued.
///
/// ```
/// use warploom::block::prelude::*;
/// use warploom_interop::{Array, run};
///
/// #[program]
/// fn scale<B: Block>(x: Input<B, f32>, factor: f32, y: Output<B, f32, U1, U256>) {
///     y.store(x.load(y.window()) * factor);
/// }
///
/// let x = Array::from_vec(vec![1.0f32, 2.0, 3.0], &[3])?;
/// let mut y = x.empty_like()?;
/// run!(Scale, &x, 2.0, &mut y)?;
/// assert_eq!(y.to_vec::<f32>()?, [2.0, 4.0, 6.0]);
///
/// let x = Array::from_vec(vec![1, 2, 3], &[3])?;
/// let error = run!(Scale, &x, 2.0, &mut y).unwrap_err();
/// assert_eq!(error.to_string(), "`x` is refused: it is of int32, but must be of float32");
/// # Ok::<(), warploom_interop::Error>(())
/// ```
///
/// # Errors
///
/// An [`Error`], with nothing written, if an array has the wrong type, shape or device, or if an output is read-only or
/// lies among the memory of another array. Also if the device fails, or the program panics on a CPU.
#[macro_export]
macro_rules! run {
    ($program:ty, $($arguments:tt)+) => {
        $crate::__run!($program, on, [] [] [] $($arguments)+,)
    };
}

/// Takes the arguments one at a time. The brackets hold their bindings, the arrays, and what the launcher is given.
#[doc(hidden)]
#[macro_export]
macro_rules! __run {
    ($program:ty, $on:ident, [$($bound:tt)*] [$name:expr, $first:ident; $($others:tt)*] [$($given:tt)*] $(,)?) => {{
        $($bound)*
        $crate::__launch!($name, *$first, |$on| <$program>::run($on.device(), $($given)*)?)
    }};
    ($program:ty, $on:ident, [$($bound:tt)*] [$($arrays:tt)*] [$($given:tt)*] &mut $array:expr, $($rest:tt)*) => {
        $crate::__run!(
            $program, $on,
            [$($bound)* let array: &mut $crate::Array = &mut $array;]
            [$($arrays)* stringify!($array), array;]
            [$($given)* $on.write(stringify!($array), array)?.padded_mut()?,]
            $($rest)*
        )
    };
    ($program:ty, $on:ident, [$($bound:tt)*] [$($arrays:tt)*] [$($given:tt)*] &$array:expr, $($rest:tt)*) => {
        $crate::__run!(
            $program, $on,
            [$($bound)* let array: &$crate::Array = &$array;]
            [$($arrays)* stringify!($array), array;]
            [$($given)* $on.read(stringify!($array), array)?.padded()?,]
            $($rest)*
        )
    };
    ($program:ty, $on:ident, [$($bound:tt)*] [$($arrays:tt)*] [$($given:tt)*] $scalar:expr, $($rest:tt)*) => {
        $crate::__run!($program, $on, [$($bound)* let scalar = $scalar;] [$($arrays)*] [$($given)* scalar,] $($rest)*)
    };
}
