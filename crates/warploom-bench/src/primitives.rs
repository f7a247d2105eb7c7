//! A kernel that runs every primitive, so that a card's results can be compared with the simulator's bit for bit.
//!
//! No result depends on the order of the threads, or on how a tensor core rounds.

use warploom::backend::Ordering::{Acquire, AcquireRelease, Relaxed, Release};
use warploom::backend::{Ampere, Backend, Global, GlobalMut, Pointer, PointerMut, Volta, Warp};
use warploom::half::f16;
use warploom::shape::Extent;
use warploom::tensor::{Element, Fragment};
use warploom::typenum::{U0, U1, U2, U3, U4, U8, U16};
use warploom::{kernel, unroll};

/// The threads of the one block.
pub const THREADS: u32 = 64;

/// Each thread's words of input.
pub const INPUT_WORDS: u32 = 4;

/// Each primitive, and how many words of output each thread gives for it, in the kernel's order.
pub const RESULTS: [(&str, usize); 25] = [
    ("fma", 1),
    ("dp4a", 1),
    ("prmt", 1),
    ("cvt.f32.f16", 1),
    ("cvt.f16.f32", 1),
    ("shfl.8", 1),
    ("shfl.32", 1),
    ("shfl.64", 2),
    ("mma.row.col", 8),
    ("mma.row.row", 8),
    ("mma.col.col", 8),
    ("mma.col.row", 8),
    ("cp.async.4", 1),
    ("cp.async.8", 2),
    ("cp.async.16", 4),
    ("ldmatrix.x1", 1),
    ("ldmatrix.x2", 2),
    ("ldmatrix.x4", 4),
    ("ldmatrix.x1.trans", 1),
    ("ldmatrix.x2.trans", 2),
    ("ldmatrix.x4.trans", 4),
    ("atom.shared on a thread's own word", 7),
    ("atom.shared contended", 3),
    ("atom.global on a thread's own word", 7),
    ("atom.global contended", 3),
];

/// Where a thread's next word of output goes. Word `w` of thread `t` is at `w * THREADS + t`.
struct Output<B: Backend>(GlobalMut<B, u32>);

impl<B: Backend> Output<B> {
    #[inline(always)]
    fn word(&mut self, word: u32) {
        self.0.write(word);
        self.0 = self.0.offset(THREADS.into());
    }

    #[inline(always)]
    fn words<Words: Extent>(&mut self, fragment: Fragment<impl Element, impl Extent>) {
        let words = fragment.recast::<u32, Words>();
        unroll!(B, Words, |index| self.word(words[index]));
    }
}

#[kernel(threads = THREADS, shared_bytes = 32 * THREADS as usize)]
fn primitives<B: Ampere>(thread: B, input: Global<B, u32>, scratch: GlobalMut<B, u32>, output: GlobalMut<B, u32>) {
    let input = input.offset((INPUT_WORDS * thread.thread_index()).into());
    let (own, output) = (input.load::<U4>(), &mut Output(output.offset(thread.thread_index().into())));
    arithmetic(thread, own, output);
    shuffles(thread, own, output);
    multiplies(thread, own, output);
    copies(thread, input, output);
    matrix_loads(thread, own, output);
    atomics(thread.shared(), thread.shared(), own, output);
    atomics(scratch, scratch.cast(), own, output);
}

#[inline(always)]
fn arithmetic<B: Backend>(thread: B, own: Fragment<u32, U4>, output: &mut Output<B>) {
    // From 2^-7 to 2 in size, with every bit of the fraction in play.
    let float = |word: u32| f32::from_bits(word & 0x83ff_ffff | 0x3c00_0000);
    output.word(thread.fma(float(own[0]), float(own[1]), float(own[2])).to_bits());
    let bytes = own.recast::<i8, U16>();
    output.word(thread.dot4(bytes.part(0), bytes.part(1), own[2].cast_signed()).cast_unsigned());
    output.word(thread.permute_bytes(own[0], own[1], own[2].to_le_bytes()));
    // No NaN, whose payload a card does not keep.
    output.word(thread.to_f32::<_, U1>([f16::from_bits(own[0] as u16 & 0xfbff)].into())[0].to_bits());
    output.word(thread.round_to::<f16, U1>([float(own[3])].into())[0].to_bits().into());
}

#[inline(always)]
fn shuffles<B: Warp>(thread: B, own: Fragment<u32, U4>, output: &mut Output<B>) {
    output.word(thread.shuffle(own[0] as u8, thread.thread_index() ^ 1).into());
    thread.warp_barrier();
    output.word(thread.shuffle(own[0], own[1]));
    output.words::<U2>(Fragment::<u64, U1>::from([thread.shuffle(own.recast::<u64, U2>()[0], own[2])]));
}

/// The operands and the first sums are the bytes of the input, as signed integers.
#[inline(always)]
fn multiplies<B: Volta>(thread: B, own: Fragment<u32, U4>, output: &mut Output<B>) {
    let bytes = own.recast::<i8, U16>();
    let (mut operands, mut sums) = (Fragment::<f16, U8>::zero(), Fragment::<f32, U8>::zero());
    unroll!(B, U8, |index| {
        operands[index] = thread.round_to::<f16, U1>([f32::from(bytes[index])].into())[0];
        sums[index] = bytes[8 + index].into();
    });
    unroll!(B, U4, |form| {
        let crosswise = [form < 2, form.is_multiple_of(2)];
        output.words::<U8>(thread.mma_m8n8k4(operands.part(0), operands.part(1), sums, crosswise));
    });
}

/// Every third thread fills with zeros. Each thread outputs what the one opposite it copied.
#[inline(always)]
fn copies<B: Ampere>(thread: B, input: Global<B, u32>, output: &mut Output<B>) {
    let place = |index: u32| thread.shared::<u32>().offset((8 * index).into());
    let index = thread.thread_index();
    let (own, opposite, enabled) = (place(index), place(THREADS - 1 - index), !index.is_multiple_of(3));
    own.store::<U8>([u32::MAX; 8].into());
    thread.barrier();
    thread.copy_async::<u32, U1>(own, input, enabled);
    thread.copy_async::<u32, U2>(own.offset(2), input, enabled);
    thread.commit_copies();
    thread.copy_async::<u32, U4>(own.offset(4), input, enabled);
    thread.commit_copies();

    thread.wait_for_copies::<U1>();
    thread.barrier();
    output.word(opposite.read());
    output.words::<U2>(opposite.offset(2).load::<U2>());
    thread.wait_for_copies::<U0>();
    thread.barrier();
    output.words::<U4>(opposite.offset(4).load::<U4>());
    thread.barrier();
}

/// Shared memory holds the input, and thread `t` passes the row of thread `5 * t % THREADS`.
#[inline(always)]
fn matrix_loads<B: Ampere>(thread: B, own: Fragment<u32, U4>, output: &mut Output<B>) {
    let row_of = |index: u32| thread.shared::<u32>().offset((INPUT_WORDS * index).into());
    row_of(thread.thread_index()).store(own);
    thread.barrier();
    let row = row_of(5 * thread.thread_index() % THREADS).cast::<u16>();
    unroll!(B, U2, |form| {
        output.words::<U1>(thread.load_matrices::<u16, U2>(row, form == 1));
        output.words::<U2>(thread.load_matrices::<u16, U4>(row, form == 1));
        output.words::<U4>(thread.load_matrices::<u16, U8>(row, form == 1));
    });
    thread.barrier();
}

/// `scratch` has a word for each thread, and then four for all of them. `as_floats` is the same memory.
#[inline(always)]
fn atomics<B: Backend>(
    scratch: impl PointerMut<Backend = B, Element = u32>,
    as_floats: impl PointerMut<Element = f32>,
    own: Fragment<u32, U4>,
    output: &mut Output<B>,
) {
    let (thread, common) = (scratch.thread(), scratch.offset(THREADS.into()));
    let word = scratch.offset(thread.thread_index().into());
    word.write(own[0]);
    output.word(word.atomic_add(own[1], Relaxed));
    output.word(word.atomic_swap(own[2], Release));
    output.word(word.atomic_compare_swap(!own[2], 0, Acquire));
    output.word(word.atomic_compare_swap(own[2], own[3], AcquireRelease));
    output.word(word.atomic_load(Acquire));
    // Subnormal numbers, which global memory takes for zeros and shared memory does not.
    word.write(own[0] >> 10);
    output.word(
        as_floats.offset(thread.thread_index().into()).atomic_add(f32::from_bits(own[1] >> 10), Relaxed).to_bits(),
    );
    output.word(word.read());

    if thread.thread_index() == 0 {
        common.store(Fragment::<u32, U4>::zero());
    }
    thread.barrier();
    let (locked, lock) = (common.offset(2), common.offset(3));
    common.atomic_add(own[0], Relaxed);
    as_floats.offset((THREADS + 1).into()).atomic_add((own[1] as u8).into(), Relaxed);
    while lock.atomic_compare_swap(0, 1, Acquire) != 0 {}
    locked.write(locked.read() ^ own[2]);
    lock.atomic_swap(0, Release);
    thread.barrier();
    unroll!(B, U3, |index| output.word(common.offset(index as i64).read()));
}

warploom::__on_host! {
    /// The kernel's input: [`INPUT_WORDS`] well-mixed words for each thread in turn.
    pub fn input() -> Vec<u32> {
        let mix = |word: u32| (word ^ word >> 15).wrapping_mul(0x9e37_79b9);
        (1..=THREADS * INPUT_WORDS).map(|index| mix(mix(mix(index)))).collect()
    }

    /// Launches the kernel once, and returns the name and the output of each of the [`RESULTS`]: the first word of
    /// every thread, then the second, and so on.
    pub fn run_primitives<D: warploom::backend::Gpu>(gpu: &D) -> Result<Vec<(&'static str, Vec<u32>)>, D::Error> {
        let length = |words: usize| words * THREADS as usize;
        let input = gpu.upload(&input())?;
        let mut scratch = gpu.upload(&[0; THREADS as usize + 4])?;
        let mut output = gpu.upload(&vec![0; RESULTS.iter().map(|&(_, words)| length(words)).sum()])?;
        // SAFETY: this very launch is clean in the simulator.
        unsafe { Primitives::launch(gpu, 1, &input, &mut scratch, &mut output) }?;
        let mut output = gpu.download(&output)?.into_iter();
        Ok(RESULTS.iter().map(|&(name, words)| (name, output.by_ref().take(length(words)).collect())).collect())
    }
}
