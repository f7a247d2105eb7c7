//! The catalogue: each faulty kernel with its grid and the findings that it must give, for the simulator or a card.

mod kernels;

use kernels::{CaseOnHost, LENGTH, addresses, blocks, copies, mbarriers, threads, tma};
use warploom::backend::sim::FindingKind::{self, *};
use warploom::backend::{Device, Gpu, Kernel};
use warploom::half::f16;
use warploom::tensor::Matrix;

type Outcome<D> = Result<<D as Device>::Report, <D as Device>::Error>;

/// It is for the caller to answer for what a faulty kernel does to a card.
type Launcher<D> = for<'a> unsafe fn(&'a D, CaseOnHost<'a, D>) -> Outcome<D>;

pub struct Entry<D: Gpu> {
    pub name: &'static str,
    /// The simulator must report one of these.
    pub kinds: &'static [FindingKind],
    /// Whether the faulty kernel may never end on a card.
    pub may_hang: bool,
    faulty: Launcher<D>,
    twin: Launcher<D>,
}

impl<D: Gpu> Entry<D> {
    /// Runs the faulty kernel or its twin, and waits for it. `fresh` has [`FRESH`] words.
    ///
    /// # Safety
    ///
    /// On a card, a faulty kernel must have the process to itself.
    pub unsafe fn run(&self, gpu: &D, is_faulty: bool, fresh: &mut D::Buffer<u32>) -> Outcome<D> {
        let (input, panels) = (gpu.upload(&Vec::from_iter(0..LENGTH))?, vec![f16::ONE; 256 * 64]);
        let (mut data, mut flags) = (gpu.upload(&[0u32; FRESH])?, gpu.upload(&[0u32; FRESH])?);
        let (from, mut to) = (gpu.upload(&panels)?, gpu.upload(&panels)?);
        let case = CaseOnHost {
            faulty: is_faulty.into(),
            input: &*input,
            data: &mut *data,
            flags: &mut *flags,
            fresh,
            from: Matrix::row_major(&*from, 256, 64),
            to: Matrix::row_major(&mut *to, 256, 64),
        };
        // SAFETY: the simulator finds each twin clean, and the caller answers for the rest.
        let report = unsafe { if is_faulty { (self.faulty)(gpu, case) } else { (self.twin)(gpu, case) } }?;
        gpu.download::<u32>(&data).map(|_| report)
    }

    fn may_hang(self) -> Self {
        Self { may_hang: true, ..self }
    }

    fn with_twin(self, twin: Launcher<D>) -> Self {
        Self { twin, ..self }
    }
}

pub const FRESH: usize = LENGTH as usize;

macro_rules! launcher {
    ($kernel:ty, $grid:expr) => {
        // SAFETY: a `Launcher` is unsafe to call.
        |gpu, case| unsafe { <$kernel>::launch(gpu, $grid, case) }
    };
}

macro_rules! entry {
    ($kernel:ty, $grid:expr, $kinds:expr) => {{
        let launcher: Launcher<D> = launcher!($kernel, $grid);
        Entry { name: <$kernel>::NAME, kinds: &$kinds, may_hang: false, faulty: launcher, twin: launcher }
    }};
}

pub fn entries<D: Gpu>() -> Vec<Entry<D>> {
    vec![
        entry!(addresses::RaggedEdge, 3, [OutOfBounds]),
        entry!(addresses::HaloBeforeTheStart, 1, [OutOfBounds]),
        entry!(addresses::UnsignedIndexWraps, 1, [OutOfBounds]),
        entry!(addresses::StrideInBytes, 1, [OutOfBounds]),
        entry!(addresses::PaddingOutgrowsTheTile, 1, [OutOfBounds]),
        entry!(addresses::VectorInAnOddRow, 1, [Misaligned]),
        entry!(addresses::VectorInAPaddedRow, 1, [Misaligned]),
        entry!(addresses::EdgeOfTheTileUnfilled, 1, [UnwrittenRead]),
        entry!(addresses::HistogramNotZeroed, 1, [UnwrittenRead]),
        entry!(addresses::ZeroBetaReadsTheOutput, 1, [UnwrittenRead]),
        entry!(threads::ReadBeforeTheWrite, 1, [Race]),
        entry!(threads::NextTileOverTheLast, 1, [Race]),
        entry!(threads::LanesTakenToBeInStep, 1, [Race]),
        entry!(threads::ShuffleForABarrier, 1, [Race]),
        entry!(threads::WarpBarrierForABlock, 1, [Race]),
        entry!(threads::WarpgroupBarrierForABlock, 1, [Race]),
        entry!(threads::CountWithNoAtomic, 1, [Race]),
        entry!(threads::ScratchOverlapsTheTile, 1, [Race]),
        entry!(threads::ScanInPlace, 1, [Race]),
        entry!(threads::ZeroingRacesWithAtomics, 1, [Race]),
        entry!(threads::EveryThreadStoresTheTotal, 1, [Race]),
        entry!(threads::ExchangeThroughGlobalMemory, 1, [Race]),
        entry!(threads::RelaxedFlagBetweenWarps, 1, [Race]),
        entry!(threads::FenceOnOneSide, 1, [Race]),
        entry!(threads::WarpWritesAndReturns, 1, [Race]),
        entry!(threads::PartOfAWarpReturns, 1, [Divergence]),
        entry!(threads::BarrierInEachBranch, 1, [Divergence]),
        entry!(threads::BarrierInAStridedLoop, 1, [Divergence]),
        entry!(threads::ShuffleUnderABoundsCheck, 1, [Divergence]),
        entry!(threads::WarpLeavesItsWarpgroup, 1, [Divergence]).may_hang(),
        entry!(blocks::SlicesAddWithNoAtomic, 4, [Race]),
        entry!(blocks::TilesOverlap, 4, [Race]),
        entry!(blocks::StencilInPlace, 4, [Race]),
        entry!(blocks::FlagWithNoRelease, 4, [Race]),
        entry!(blocks::FlagWithNoAcquire, 4, [Race]),
        entry!(blocks::FlagBeforeTheBlockIsDone, 20, [Race]),
        entry!(blocks::BlockScopeBetweenBlocks, 4, [Race]),
        entry!(blocks::BlockScopeInACluster, 2, [Race]),
        entry!(blocks::ClusterScopeBetweenClusters, 4, [Race]),
        entry!(blocks::WaitForTheWrongValue, 4, [Race]),
        entry!(blocks::OneLinkDoesNotWait, 100, [Race]),
        entry!(blocks::PartialTakenForTheWhole, 2, [Race]),
        entry!(blocks::HighestTakenForTheLast, 40, [Race]),
        entry!(blocks::TwoBlocksThinkThatTheyAreLast, 4, [Race]),
        entry!(blocks::FirstBlockSetsUpUnasked, 40, [Race]),
        entry!(blocks::LockTestedAndThenSet, 4, [Race]),
        entry!(blocks::LockFreedTooSoon, 4, [Race]),
        entry!(blocks::LockKeptByAnIdleBlock, 4, [Deadlock]).may_hang(),
        entry!(blocks::SpinOnAPlainLoad, 4, [Race]).may_hang(),
        entry!(blocks::WaitForAHigherBlock, 4, [Deadlock]),
        entry!(blocks::GridBarrierUsedTwice, 4, [Race]),
        entry!(blocks::ReadBeforeTheLaunchAheadEnds, 1, [Race]),
        entry!(blocks::OneWarpWaitsForTheLaunchAhead, 1, [Race]),
        entry!(blocks::GridBarrierNotCooperative, 4, [Deadlock]).with_twin(launcher!(blocks::GridBarrierUsedTwice, 4)),
        entry!(blocks::GridBarrierTooLarge, 133, [Deadlock]).with_twin(launcher!(blocks::GridBarrierTooLarge, 100)),
        entry!(copies::CopyNotWaitedFor, 1, [CopyInFlight]),
        entry!(copies::CopyNotCommitted, 1, [CopyInFlight]),
        entry!(copies::LastGroupLeftPending, 1, [CopyInFlight]),
        entry!(copies::BarrierBeforeTheWait, 1, [Race, CopyInFlight]),
        entry!(copies::CopyOverAStageInUse, 1, [Race, CopyInFlight]),
        entry!(copies::EpilogueUnderACopy, 1, [CopyInFlight]),
        entry!(copies::MaskedCopyStillWrites, 1, [OutOfBounds]),
        entry!(tma::BarrierForAnMbarrier, 1, [CopyInFlight]),
        entry!(tma::ParityNeverFlips, 1, [InvalidBarrier]).may_hang(),
        entry!(tma::ElementsExpectedForBytes, 1, [Deadlock]).may_hang(),
        entry!(tma::LoadOverWhatThreadsWrote, 1, [MissingFence]),
        entry!(tma::LoadOverWhatThreadsRead, 1, [MissingFence]),
        entry!(tma::ScalesReadBesideAProduct, 1, [MissingFence]),
        entry!(tma::RelaxedReleaseOfWhatThreadsRead, 1, [Race]),
        entry!(tma::StoreWithNoFence, 1, [MissingFence]),
        entry!(tma::OneThreadFencesBeforeTheBarrier, 1, [MissingFence]),
        entry!(tma::StageRefilledUnderAStore, 1, [CopyInFlight]),
        entry!(tma::BlockEndsUnderAStore, 1, [EarlyExit]),
        entry!(tma::ProductWithNoFence, 1, [MissingFence]),
        entry!(tma::OperandChangedUnderAProduct, 1, [CopyInFlight]),
        entry!(tma::LoadBeforeAnotherWarpSetsUp, 1, [Race, InvalidBarrier]).may_hang(),
        entry!(tma::MulticastBeforeThePeerSetsUp, 2, [Race, InvalidBarrier]).may_hang(),
        entry!(tma::LoadBeforeTheLaunchAheadEnds, 1, [Race]),
        entry!(mbarriers::ProducerRunsAhead, 1, [InvalidBarrier]).may_hang(),
        entry!(mbarriers::WaiterOnlyHappensToKeepUp, 1, [InvalidBarrier]).may_hang(),
        entry!(mbarriers::IdleLanesWaitUnheeded, 1, [InvalidBarrier]).may_hang(),
        entry!(mbarriers::ConsumerSkipsAPhase, 1, [InvalidBarrier]).may_hang(),
        entry!(mbarriers::TwoLoadsExpectedInARow, 1, [InvalidBarrier]).may_hang(),
        entry!(mbarriers::TooFewArrivalsCounted, 1, [InvalidBarrier]).may_hang(),
        entry!(mbarriers::ThreadsCountedForWarps, 1, [Deadlock]).may_hang(),
        entry!(mbarriers::MbarrierInsideTheTile, 1, [InvalidBarrier]).may_hang(),
        entry!(mbarriers::LastStageNotSetUp, 1, [InvalidBarrier]),
        entry!(mbarriers::ArrivalAtABlockThatHasEnded, 2, [EarlyExit]),
        entry!(mbarriers::BlockScopeWaitForAPeer, 2, [Race]),
        entry!(mbarriers::RelaxedClusterBarrierForData, 2, [Race]),
        entry!(mbarriers::RegistersClaimedBeyondThoseReleased, 1, [Deadlock]).may_hang(),
        entry!(mbarriers::OneWarpReleasesRegisters, 1, [Deadlock]).may_hang(),
    ]
}
