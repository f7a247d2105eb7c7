//! Attention with lengths, pages, packed batches and every option agrees with its definition in `f64`.

use num_traits::NumCast;
use warploom::kernel::{AppendToCache, Attend, Attention, MergeAttention, ScoreMod, ScorePosition};
use warploom::layout::TensorLayout;
use warploom::tensor::{Element, Float, Tensor};

use super::definitions::{average, compare};

type Axes = (i32, i32, i32, i32);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Cache {
    #[default]
    Whole,
    WithLengths,
    Packed,
    Paged(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Case {
    /// Those of Q, and of K and V.
    pub heads: [usize; 2],
    pub size: usize,
    /// Each sequence's queries and keys.
    pub tokens: Vec<[usize; 2]>,
    pub packed: bool,
    pub cache: Cache,
    pub causal: bool,
    pub upper_left: bool,
    pub window: Option<[usize; 2]>,
    pub cap: Option<f32>,
    pub bias: bool,
    pub mask: bool,
    pub splits: usize,
}

/// A case with up to about this many queries and keys, that has each option now and then.
pub fn random(seed: u64, [queries, keys]: [usize; 2]) -> Case {
    let mut random = fastrand::Rng::with_seed(seed);
    let cache =
        [Cache::Whole, Cache::WithLengths, Cache::Packed, Cache::Paged(16), Cache::Paged(64), Cache::Paged(256)];
    let (cache, packed, kv_heads) = (cache[random.usize(..6)], random.bool(), random.usize(1..3));
    let mut tokens = Vec::from_iter((0..random.usize(1..5)).map(|_| {
        let most = [1, 1, 4, 16, queries, queries][random.usize(..6)];
        [random.usize(!packed as usize..=most), if random.u8(..9) == 0 { 0 } else { random.usize(..keys) }]
    }));
    let first = tokens[0];
    for own in &mut tokens {
        *own = [if packed { own[0] } else { first[0] }, if cache == Cache::Whole { first[1] } else { own[1] }];
    }
    Case {
        heads: [kv_heads * [1, 1, 2, 3, 7][random.usize(..5)], kv_heads],
        size: if random.bool() { 8 * random.usize(1..=32) } else { 8 * random.usize(1..=8) },
        tokens,
        packed,
        cache,
        causal: random.bool(),
        upper_left: random.u8(..4) == 0,
        window: (random.u8(..3) == 0).then(|| [random.usize(..keys / 2), random.usize(..20)]),
        cap: (random.u8(..6) == 0).then_some(1.5),
        bias: random.u8(..6) == 0,
        mask: random.u8(..6) == 0,
        splits: [0, 0, 1, 3, 8, 11][random.usize(..6)],
    }
}

/// A buffer of `[batches, tokens, heads, size]`, as servers keep them. Its unused slots are NaNs.
pub struct Stored<T> {
    pub elements: Vec<T>,
    pub extents: [usize; 4],
}

impl<T: Float + NumCast> Stored<T> {
    pub fn new(extents: [usize; 4]) -> Self {
        Self { elements: vec![T::from(f32::NAN).unwrap(); extents.iter().product()], extents }
    }

    pub fn layout(&self) -> TensorLayout<Axes> {
        let [batches, tokens, heads, size] = self.extents.map(|extent| extent as i32);
        let (token, head) = (heads as i64 * size as i64, size as i64);
        TensorLayout::new((batches, heads, tokens, size), (tokens as i64 * token, head, token, 1))
    }

    fn row(&mut self, [batch, token]: [usize; 2], head: usize) -> &mut [T] {
        let [_, tokens, heads, size] = self.extents;
        &mut self.elements[((batch * tokens + token) * heads + head) * size..][..size]
    }

    fn read(&mut self, place: [usize; 2], head: usize) -> Vec<f64> {
        self.row(place, head).iter().filter_map(T::to_f64).collect()
    }

    fn fill(&mut self, place: [usize; 2], random: &mut fastrand::Rng) {
        for head in 0..self.extents[2] {
            self.row(place, head).fill_with(|| T::from(4.0 * random.f32() - 2.0).unwrap());
        }
    }
}

impl Case {
    fn longest(&self, side: usize) -> usize {
        self.tokens.iter().map(|tokens| tokens[side]).max().unwrap()
    }

    /// The first token is no sequence's.
    fn starts(&self, side: usize) -> Vec<i32> {
        (0..=self.tokens.len())
            .map(|end| 1 + self.tokens[..end].iter().map(|own| own[side] as i32).sum::<i32>())
            .collect()
    }

    fn query(&self, sequence: usize, query: usize) -> [usize; 2] {
        if self.packed { [0, self.starts(0)[sequence] as usize + query] } else { [sequence, query] }
    }

    /// The extents of the page table, whose pages are in reverse.
    fn table(&self) -> [usize; 2] {
        [self.tokens.len(), if let Cache::Paged(size) = self.cache { self.longest(1) / size + 2 } else { 0 }]
    }

    fn key(&self, sequence: usize, key: usize) -> [usize; 2] {
        let [sequences, pages] = self.table();
        match self.cache {
            Cache::Packed => [0, self.starts(1)[sequence] as usize + key],
            Cache::Paged(size) => [sequences * pages - 1 - (key / size * sequences + sequence), key % size],
            _ => [sequence, key],
        }
    }

    /// Past a sequence's end it has pages that do not exist.
    fn page_table(&self) -> Vec<i32> {
        let (Cache::Paged(size), [sequences, pages]) = (self.cache, self.table()) else { return vec![0] };
        let page = |sequence: usize, key| {
            if key < self.tokens[sequence][1] { self.key(sequence, key)[0] as i32 } else { i32::MAX }
        };
        (0..sequences * pages).map(|index| page(index / pages, index % pages * size)).collect()
    }

    fn tensors<T: Float + NumCast>(&self, random: &mut fastrand::Rng) -> [Stored<T>; 3] {
        let (sequences, packed) = (self.tokens.len(), |side| [1, self.starts(side)[self.tokens.len()] as usize + 1]);
        let queries = if self.packed { packed(0) } else { [sequences, self.longest(0)] };
        let keys = match self.cache {
            Cache::Whole => [sequences, self.longest(1)],
            Cache::WithLengths => [sequences, self.longest(1) + 70],
            Cache::Packed => packed(1),
            Cache::Paged(size) => [sequences * self.table()[1], size],
        };
        let stored =
            |[batches, tokens]: [usize; 2], side: usize| Stored::new([batches, tokens, self.heads[side], self.size]);
        let [mut q, mut k, mut v] = [stored(queries, 0), stored(keys, 1), stored(keys, 1)];
        for (sequence, &[queries, keys]) in self.tokens.iter().enumerate() {
            (0..queries).for_each(|query| q.fill(self.query(sequence, query), random));
            (0..keys).for_each(|key| k.fill(self.key(sequence, key), random));
            (0..keys).for_each(|key| v.fill(self.key(sequence, key), random));
        }
        [q, k, v]
    }

    fn sees(&self, distance: i64) -> bool {
        let [before, after] = self.window.map_or([i64::MAX; 2], |window| window.map(|side| side as i64));
        (-before..=if self.causal { 0 } else { after }).contains(&distance)
    }

    /// Runs the case with `modify`, which gives the call the `custom` change to the scores.
    pub fn check_with<T: Float + NumCast, D: Attend<T, S>, S: ScoreMod>(
        &self,
        device: &D,
        kernel: &str,
        custom: S,
        modify: impl for<'a> Fn(Attention<'a, D, T>) -> Attention<'a, D, T, S>,
    ) -> D::Report {
        let (random, [queries, keys]) = (&mut fastrand::Rng::with_seed(5), [0, 1].map(|side| self.longest(side)));
        let mut stored = self.tensors::<T>(random);
        let buffers = stored.each_ref().map(|stored| device.upload(&stored.elements).unwrap());
        let [q, k, v] = [0, 1, 2].map(|which| Tensor::new(&*buffers[which], stored[which].layout()));
        let lengths = Vec::from_iter(self.tokens.iter().map(|tokens| tokens[1] as i32));
        let [query_starts, key_starts, lengths, table] =
            [self.starts(0), self.starts(1), lengths, self.page_table()].map(|all| device.upload(&all).unwrap());
        // The bias is the same for every sequence, and the mask for every head.
        let [of_bias, of_mask] =
            [[1, self.heads[0]], [self.tokens.len(), 1]].map(|[a, b]| [a, b, queries.max(1), keys.max(1)]);
        let bias = Vec::from_iter((0..of_bias.iter().product()).map(|_| T::from(random.f32() * 3.0).unwrap()));
        let mask = Vec::from_iter((0..of_mask.iter().product()).map(|_| random.u8(..3)));
        let (bias_buffer, mask_buffer) = (device.upload(&bias).unwrap(), device.upload(&mask).unwrap());
        let axes = |extents: [usize; 4]| Axes::from(extents.map(|extent| extent as i32));

        let mut call = Attention::<D, T>::from_tensors(device, q, k, v).with_kernel(kernel).with_splits(self.splits);
        call = if self.packed { call.packed(&*query_starts) } else { call };
        call = match self.cache {
            Cache::Whole => call,
            Cache::WithLengths => call.key_lengths(&*lengths),
            Cache::Packed => call.packed_keys(&*key_starts),
            Cache::Paged(_) => call
                .key_lengths(&*lengths)
                .paged(Tensor::row_major(&*table, self.table().map(|extent| extent as i32).into())),
        };
        call = if self.causal { call.causal() } else { call };
        call = if self.upper_left { call.upper_left() } else { call };
        call = self.window.into_iter().fold(call, |call, [before, after]| call.sliding_window(before, after));
        call = self.cap.into_iter().fold(call, Attention::soft_cap);
        call = if self.bias { call.bias(Tensor::row_major(&*bias_buffer, axes(of_bias))) } else { call };
        call = if self.mask { call.mask(Tensor::row_major(&*mask_buffer, axes(of_mask))) } else { call };
        let (mut o, (batches, heads, tokens, _)) = (Stored::<T>::new(stored[0].extents), q.extents());
        let mut results = device.upload(&o.elements).unwrap();
        let mut sums = device.upload(&vec![f32::NAN; o.elements.len() / self.size]).unwrap();
        let report = modify(call)
            .store_with_log_sum_exp(
                Tensor::new(&mut *results, o.layout()),
                Tensor::row_major(&mut *sums, (batches, heads, tokens)),
            )
            .unwrap_or_else(|error| panic!("{self:?}: {error}"));
        o.elements = device.download::<T>(&results).unwrap();
        let sums = device.download::<f32>(&sums).unwrap();

        let mut rows = 0;
        for (sequence, head) in
            (0..self.tokens.len()).flat_map(|sequence| (0..self.heads[0]).map(move |head| (sequence, head)))
        {
            let ([queries, keys], kv_head) = (self.tokens[sequence], head / (self.heads[0] / self.heads[1]));
            let [k, v] = [1, 2]
                .map(|which| Vec::from_iter((0..keys).map(|key| stored[which].read(self.key(sequence, key), kv_head))));
            let mut at = ScorePosition::default();
            (at.sequence, at.head) = (sequence as i32, head as i32);
            at.causal_offset = if self.upper_left { 0 } else { keys as i32 - queries as i32 };
            for query in 0..queries {
                let (place, within) =
                    (self.query(sequence, query), |outer, key| (outer * of_bias[2] + query) * of_bias[3] + key);
                let q = stored[0].read(place, head);
                let scores = Vec::from_iter((0..keys).map(|key| {
                    (at.query, at.key) = (query as i32, key as i32);
                    let mut score = k[key].iter().zip(&q).map(|(a, b)| a * b).sum::<f64>() / (self.size as f64).sqrt();
                    score = self.cap.map_or(score, |cap| cap as f64 * (score / cap as f64).tanh());
                    score += if self.bias { bias[within(head, key)].to_f64().unwrap() } else { 0.0 };
                    let is_hidden = self.mask && mask[within(sequence, key)] == 0;
                    let is_seen = !is_hidden && self.sees((at.key - at.query - at.causal_offset).into());
                    if is_seen { custom.apply(score as f32, at) as f64 } else { f64::NEG_INFINITY }
                }));
                let name = || format!("{self:?}, sequence {sequence}, head {head}, query {query}");
                compare::<T>(&o.read(place, head), &average(&scores, &v, self.size, 1.0, 2e-5))
                    .unwrap_or_else(|error| panic!("{}: {error}", name()));
                let expected = scores.iter().map(|score| score.exp()).sum::<f64>().ln();
                let found = sums[(place[0] * self.heads[0] + head) * tokens as usize + place[1]] as f64;
                assert!(found == expected || (found - expected).abs() < 1e-4, "{}: {found}, not {expected}", name());
                rows += 1;
            }
        }
        let written = o.elements.iter().filter(|element| !element.to_f64().unwrap().is_nan()).count();
        assert_eq!((written, sums.iter().filter(|sum| !sum.is_nan()).count()), (rows * self.size, rows), "{self:?}");
        report
    }

    pub fn check<T: Float + NumCast, D: Attend<T>>(&self, device: &D, kernel: &str) -> D::Report {
        self.check_with::<T, D, ()>(device, kernel, (), |call| call)
    }

    /// Appends each sequence's last few keys to a cache that lacks them.
    pub fn check_append<T: Float + NumCast, D: Attend<T>>(&self, device: &D) {
        let tokens = self.tokens.iter().map(|&[queries, keys]| [queries, keys.max(queries)]).collect();
        let cache = if let Cache::Paged(_) = self.cache { self.cache } else { Cache::WithLengths };
        let case = Self { tokens, cache, heads: [self.heads[1]; 2], ..self.clone() };
        let [new, mut k, mut v] = case.tensors::<T>(&mut fastrand::Rng::with_seed(6));
        let (mut new, whole) = ([Stored::<T>::new(new.extents), new], [k.elements.clone(), v.elements.clone()]);
        for (sequence, &[queries, keys]) in case.tokens.iter().enumerate() {
            for (query, head) in (0..queries * case.heads[1]).map(|index| (index % queries, index / queries)) {
                for (new, cache) in new.iter_mut().zip([&mut k, &mut v]) {
                    let row = cache.row(case.key(sequence, keys - queries + query), head);
                    new.row(case.query(sequence, query), head).copy_from_slice(row);
                    row.fill(T::zero());
                }
            }
        }
        let lengths = Vec::from_iter(case.tokens.iter().map(|tokens| tokens[1] as i32));
        let [starts, lengths, table] =
            [case.starts(0), lengths, case.page_table()].map(|all| device.upload(&all).unwrap());
        let [keys, values, mut k_cache, mut v_cache] =
            [&new[0], &new[1], &k, &v].map(|all| device.upload(&all.elements).unwrap());
        let [keys, values] = [&keys, &values].map(|buffer| Tensor::new(&**buffer, new[0].layout()));
        let mut call = AppendToCache::<D, T>::new(device, keys, values, &*lengths);
        call = if case.packed { call.packed(&*starts) } else { call };
        if cache != Cache::WithLengths {
            call = call.paged(Tensor::row_major(&*table, case.table().map(|extent| extent as i32).into()));
        }
        call.store(Tensor::new(&mut *k_cache, k.layout()), Tensor::new(&mut *v_cache, v.layout())).unwrap();
        for (cache, whole) in [k_cache, v_cache].iter().zip(whole) {
            assert!(bits(&device.download::<T>(cache).unwrap()) == bits(&whole), "{case:?}");
        }
    }
}

fn bits<T: Element>(elements: &[T]) -> &[u8] {
    warploom::bytemuck::cast_slice(elements)
}

/// Whatever the starts, the lengths and the pages hold, nothing outside the tensors is touched, and nothing races.
pub fn check_garbage<T: Float + NumCast, D: Attend<T>>(device: &D, kernel: &str, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut garbage = |count: usize, most: i32| {
        let wild = [i32::MIN, -1, i32::MAX, 1 << 30];
        let numbers =
            (0..count).map(|_| if random.u8(..4) == 0 { wild[random.usize(..4)] } else { random.i32(0..most) });
        device.upload(&Vec::from_iter(numbers)).unwrap()
    };
    let (starts, key_starts, lengths, table) = (garbage(7, 110), garbage(7, 80), garbage(6, 100), garbage(6 * 5, 5));
    let ones = |length| device.upload(&vec![T::one(); length]).unwrap();
    let (q, [mut k, mut v], mut o) = (ones(100 * 8), [0; 2].map(|_| ones(64 * 8)), ones(100 * 8));
    let (q, table) = (Tensor::row_major(&*q, (1, 1, 100, 8)), Tensor::row_major(&*table, (6, 5)));
    let [paged, packed] = [(4, 1, 16, 8), (1, 1, 64, 8)];
    let append = AppendToCache::<D, T>::new(device, q, q, &*lengths).packed(&*starts).paged(table);
    append.store(Tensor::row_major(&mut *k, paged), Tensor::row_major(&mut *v, paged)).unwrap();
    for extents in [paged, packed] {
        let call = Attention::<D, T>::from_tensors(
            device,
            q,
            Tensor::row_major(&*k, extents),
            Tensor::row_major(&*v, extents),
        );
        let call = call.with_kernel(kernel).with_splits(seed as usize % 2 * 9).packed(&*starts).key_lengths(&*lengths);
        let call = if extents == paged { call.paged(table) } else { call.packed_keys(&*key_starts) };
        call.store_tensor(Tensor::row_major(&mut *o, q.extents())).unwrap();
        // Each value is 1, or 0 in a page that does not exist.
        assert!(device.download::<T>(&o).unwrap().iter().all(|result| (0.0..1.01).contains(&result.to_f64().unwrap())));
    }
}

/// Attention to parts of the keys, of which one is empty, merges into attention to all.
pub fn check_merge<T: Float + NumCast, D: Attend<T>>(device: &D) {
    let case = Case { heads: [3, 1], size: 40, tokens: vec![[5, 90]; 2], ..Case::default() };
    let stored = case.tensors::<T>(&mut fastrand::Rng::with_seed(7));
    let buffers = stored.each_ref().map(|stored| device.upload(&stored.elements).unwrap());
    let [q, k, v] = [0, 1, 2].map(|which| Tensor::new(&*buffers[which], stored[which].layout()));
    let (mut parts, mut sums) =
        (device.upload(&[T::zero(); 11 * 1200]).unwrap(), device.upload(&[0.0f32; 11 * 30]).unwrap());
    let ends = [0, 1, 1, 9, 20, 33, 34, 60, 70, 81, 90];
    // The last is the whole.
    for (part, keys) in (0..).zip(ends.windows(2).map(|ends| ends[0]..ends[1]).chain(Some(0..90))) {
        use warploom::typenum::{U0, U2};
        let [k, v] = [k, v].map(|all| all.slice::<U2>(keys.clone()).unwrap());
        let o = Tensor::row_major(&mut *parts, (11, 2, 3, 5, 40)).index::<U0>(part).unwrap();
        let sum = Tensor::row_major(&mut *sums, (11, 2, 3, 5)).index::<U0>(part).unwrap();
        Attention::<D, T>::from_tensors(device, q, k, v).store_with_log_sum_exp(o, sum).unwrap();
    }
    let (mut o, mut sum) = (device.upload(&[T::zero(); 1200]).unwrap(), device.upload(&[0.0f32; 30]).unwrap());
    MergeAttention::<D, T>::new(
        device,
        Tensor::row_major(&*parts, (10, 2, 3, 5, 40)),
        Tensor::row_major(&*sums, (10, 2, 3, 5)),
    )
    .store_with_log_sum_exp(Tensor::row_major(&mut *o, (2, 3, 5, 40)), Tensor::row_major(&mut *sum, (2, 3, 5)))
    .unwrap();
    let tolerance = if size_of::<T>() == 4 { 1e-5 } else { 0.02 };
    for (merged, whole) in device.download::<T>(&o).unwrap().iter().zip(&device.download::<T>(&parts).unwrap()[12000..])
    {
        assert!((merged.to_f64().unwrap() - whole.to_f64().unwrap()).abs() < tolerance, "{merged:?}, not {whole:?}");
    }
    for (merged, whole) in
        device.download::<f32>(&sum).unwrap().iter().zip(&device.download::<f32>(&sums).unwrap()[300..])
    {
        assert!((merged - whole).abs() < 1e-5, "{merged}, not {whole}");
    }
}
