//! Describes a matrix product by its formula, tunes it, calls it and verifies the result.

use tensorsched::{Builder, Result, Session, Tuner, Type, View};

const M: usize = 64;
const K: usize = 96;
const N: usize = 80;

fn main() -> Result<()> {
    let x: Vec<f32> = (0..M * K).map(|i| (i % 7) as f32).collect();
    let w: Vec<f32> = (0..K * N).map(|i| (i % 11) as f32).collect();

    let b = Builder::new();
    let (left, right) = (b.input("x", Type::F32, &[M, K]), b.constant("w", &[K, N], &w));
    let (i, j, r) = (b.axis(M), b.axis(N), b.axis(K));
    b.output("y", (left.at(&[i, r]) * right.at(&[r, j])).sum(&[r]).compute(&[i, j]));
    let module = Tuner::new().threads(1).trials(8).tune(&b.finish()?)?;

    let outputs = Session::new().run(&module, &[View::new(&[M, K], &x)?])?;
    for (at, &y) in outputs[0].as_slice::<f32>()?.iter().enumerate() {
        // Small integers add up exactly in any order.
        assert_eq!(y, (0..K).map(|r| x[at / N * K + r] * w[r * N + at % N]).sum());
    }
    for kernel in module.kernels() {
        println!("{:.1} us, and the result is right", kernel.seconds.unwrap_or(0.) * 1e6);
    }
    Ok(())
}
