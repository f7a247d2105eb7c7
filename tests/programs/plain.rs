//! What the interpreters should compute, in plain loops.

use std::iter::zip;

/// A matrix of wide integers. It stands for tiles and for tensors alike.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub size: [i64; 2],
    pub values: Vec<i64>,
}

fn places([rows, columns]: [i64; 2]) -> impl Iterator<Item = (i64, i64)> {
    (0..rows).flat_map(move |row| (0..columns).map(move |column| (row, column)))
}

impl Grid {
    /// The elements wrap as an `i32` does.
    fn tile(size: [i64; 2], element: impl Fn(i64, i64) -> i64) -> Self {
        Self { size, values: places(size).map(|(row, column)| (element(row, column) as i32).into()).collect() }
    }

    fn index(&self, row: i64, column: i64) -> Option<usize> {
        ((0..self.size[0]).contains(&row) && (0..self.size[1]).contains(&column))
            .then(|| (row * self.size[1] + column) as usize)
    }

    fn get_or(&self, row: i64, column: i64, fill: i64) -> i64 {
        self.index(row, column).map_or(fill, |index| self.values[index])
    }

    fn get(&self, row: i64, column: i64) -> i64 {
        self.get_or(row, column, 0)
    }

    fn update(&mut self, row: i64, column: i64, new: impl Fn(i64) -> i64) {
        if let Some(index) = self.index(row, column) {
            self.values[index] = new(self.values[index]);
        }
    }

    /// `function` of each row with the axis 1, or of each column with 0.
    fn lines<T>(&self, axis: usize, function: impl Fn(Vec<i64>) -> T) -> impl Fn(i64) -> T
    where
        T: Copy,
    {
        let line = |line| {
            (0..self.size[axis]).map(|at| if axis == 1 { self.get(line, at) } else { self.get(at, line) }).collect()
        };
        let results = Vec::from_iter((0..self.size[1 - axis]).map(line).map(function));
        move |line| results[line as usize]
    }
}

fn sum(line: Vec<i64>) -> i64 {
    (line.iter().sum::<i64>() as i32).into()
}

fn max(line: Vec<i64>) -> i64 {
    line.into_iter().max().unwrap()
}

fn min(line: Vec<i64>) -> i64 {
    line.into_iter().min().unwrap()
}

fn argmax(line: Vec<i64>) -> i64 {
    let greatest = max(line.clone());
    line.iter().position(|&value| value == greatest).unwrap() as i64
}

/// A block's part of an output.
struct Part<'a> {
    out: &'a mut Grid,
    origin: [i64; 2],
    size: [i64; 2],
}

impl Part<'_> {
    fn owns(&self, place: [i64; 2]) -> bool {
        zip(place, self.size).all(|(at, size)| (0..size).contains(&at))
    }

    fn load(&self, [p, q]: [i64; 2]) -> Grid {
        let [row, column] = self.origin;
        Grid::tile(
            self.size,
            |i, j| if self.owns([i + p, j + q]) { self.out.get(row + i + p, column + j + q) } else { 0 },
        )
    }

    fn store(&mut self, [p, q]: [i64; 2], element: impl Fn(i64, i64) -> i64) {
        for (i, j) in places(self.size) {
            if self.owns([i + p, j + q]) {
                self.out.update(self.origin[0] + i + p, self.origin[1] + j + q, |_| element(i, j));
            }
        }
    }
}

fn for_each_part(out: &mut Grid, size: [i64; 2], mut work: impl FnMut(Part)) {
    for (i, j) in places([0, 1].map(|axis| (out.size[axis] + size[axis] - 1) / size[axis])) {
        work(Part { out, origin: [i * size[0], j * size[1]], size });
    }
}

/// One batch. `narrow` casts to the tensors' element.
pub fn on_tiles(
    code: &[[i32; 4]],
    batch: i64,
    x: &Grid,
    out: &mut Grid,
    counts: &mut Grid,
    size: [i64; 2],
    narrow: fn(i64) -> i64,
) {
    let add = |value: i64| move |old: i64| i64::from((old + value) as i32);
    for_each_part(out, size, |mut out| {
        let [top, left] = out.origin;
        let (mut a, mut b) = (Grid::tile(size, |i, j| x.get(top + i, left + j)), Grid::tile(size, |_, _| batch));
        for [operation, p, q, r] in code.iter().map(|line| line.map(i64::from)) {
            let (row, column) = (top + p, left + q);
            let each = |element: &dyn Fn(i64, i64, i64, i64) -> i64| {
                Grid::tile(size, |i, j| element(a.get(i, j), b.get(i, j), i, j))
            };
            let new = match operation {
                0 => each(&|_, _, i, j| x.get_or(row + i, column + j, narrow(r))),
                1 => each(&|_, _, i, j| x.get(column + j, row + i)),
                2 => {
                    let sums = a.lines(1, sum);
                    each(&|_, _, i, j| x.get_or(sums(i) % 9, column + j, narrow(r)))
                }
                3 => each(&|a, b, _, _| x.get_or(a % 7, b % 40, narrow(r))),
                4 => each(&|a, _, i, j| a + x.get(r, row + i) - x.get(r, column + j)),
                5 => {
                    each(&|a, _, i, j| a + x.get(row + i, 2 * (column + j)) + 2 * x.get(row + i, 2 * (column + j) + 1))
                }
                6 => each(&|_, _, i, j| x.get(row + i, (column >> 2) + j / 4)),
                7 => each(&|a, b, _, _| a * b + p - q),
                8 => each(&|a, b, _, _| a.checked_div(b).unwrap_or(0)),
                9 => each(&|a, b, _, _| (a << (p & 31)) ^ (!b >> (q & 31)) | r),
                10 => each(&|a, b, _, _| if a & 1 == 1 { a.max(b) } else { a.min(r).abs() }),
                11 => {
                    let sums = a.lines(1, sum);
                    each(&|_, b, i, _| b + sums(i))
                }
                12 => {
                    let greatest = a.lines(0, |line| max(line.into_iter().map(narrow).collect()));
                    each(&|_, b, _, j| b - greatest(j))
                }
                13 => each(&|_, _, i, j| (0..=j).map(|j| a.get(i, j)).sum()),
                14 => each(&|_, _, i, j| {
                    (1..=i).map(|i| a.get(i, j)).rfind(|value| value & 3 != 0).unwrap_or(a.get(0, j))
                }),
                15 => {
                    let (of_row, of_column) = (a.lines(1, argmax), a.lines(0, argmax));
                    each(&|_, b, i, j| b + of_row(i) + of_column(j))
                }
                16 => each(&|a, _, i, j| if (i + j) & 3 == r & 3 { q } else { a }),
                17 if a.get(r, r) & 1 == 0 => {
                    let least = a.lines(1, min);
                    each(&|_, b, i, _| b + least(i))
                }
                19 => out.load([p, q]),
                22 => each(&|a, b, _, _| (a % 256).div_euclid(2) + b % 16),
                23 => each(&|a, _, i, j| {
                    a + (r + j..x.size[1]).step_by(size[1] as usize).map(|j| x.get(top + i, j)).sum::<i64>()
                }),
                _ => {
                    match operation {
                        18 => out.store([p, q], |i, j| narrow(a.get(i, j))),
                        20 => places(size).for_each(|(i, j)| counts.update(row + i, column + j, add(a.get(i, j)))),
                        21 => zip(&a.values, &b.values).for_each(|(&a, &b)| counts.update(a % 7, b % 40, add(a))),
                        _ => {}
                    }
                    continue;
                }
            };
            (a, b) = (new, a);
        }
        let old = out.load([0, 0]);
        out.store([0, 0], |i, j| narrow(((a.get(i, j) + b.get(i, j) + old.get(i, j)) as i32).into()));
    });
}

pub fn on_products(code: &[[i32; 4]], a: &Grid, b: &Grid, out: &mut Grid, size: [i64; 2]) {
    for_each_part(out, size, |mut out| {
        let ([row, column], mut sums) = (out.origin, Grid::tile(size, |_, _| 0));
        for [operation, p, q, r] in code.iter().map(|line| line.map(i64::from)) {
            let tiles = |from: i64, to: i64| ((to - from).max(0) + 63) / 64;
            let plus = |element: &dyn Fn(i64, i64) -> i64| Grid::tile(size, |i, j| sums.get(i, j) + element(i, j));
            sums = match operation {
                0 => {
                    let depth = q..q + 64 * tiles(q, a.size[1]).min(r);
                    plus(&|i, j| depth.clone().map(|k| a.get(row + i, k) * b.get(column + j, k)).sum())
                }
                1 => {
                    let depth = 0..64 * tiles(p, b.size[0]);
                    plus(&|i, j| depth.clone().map(|k| a.get(row + p + i, q + k % 64) * b.get(p + k, q + j)).sum())
                }
                2 => Grid::tile(size, |i, j| (0..64).map(|k| sums.get(i, k) % 3 * b.get(p + k, q + j)).sum()),
                3 => continue,
                4 => {
                    let (greatest, least) = (sums.lines(1, max), sums.lines(0, min));
                    plus(&|i, j| least(j) - greatest(i))
                }
                5 => {
                    out.store([p, q], |i, j| sums.get(i, j));
                    continue;
                }
                _ => {
                    let old = out.load([0, 0]);
                    plus(&|i, j| old.get(i, j))
                }
            };
        }
        let old = out.load([0, 0]);
        out.store([0, 0], |i, j| sums.get(i, j) + old.get(i, j));
    });
}
