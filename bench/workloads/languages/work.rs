// Spends its time below a frame of 40 KB, most of which it never touches.
use std::{collections::BTreeMap, hint::black_box, mem::MaybeUninit, time::Instant};

#[inline(never)]
fn leaf(n: u64) -> usize {
    (0..500).map(|i| (i * n % 977, i.to_string())).collect::<BTreeMap<_, _>>().len()
}

#[inline(never)]
fn mid(n: u64) -> usize {
    let room = MaybeUninit::<[u8; 40_000]>::uninit();
    black_box(&room);
    black_box(leaf(n))
}

fn main() {
    let start = Instant::now();
    while start.elapsed().as_secs() < 3 {
        black_box(mid(black_box(7)));
    }
}
