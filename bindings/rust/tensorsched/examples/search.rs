//! Tunes with a strategy and a measurer of its own, and reports each trial.

use std::{ops::ControlFlow, time::Instant};
use tensorsched::{Builder, Measurement, Measurer, Point, Result, Search, Session, Space};
use tensorsched::{Strategy, Trial, Tuner, Type};

/// Tries mutations of the fastest point so far.
struct Climbing;

struct Climb {
    best: Point,
    seconds: f64,
    seed: u64,
}

impl Strategy for Climbing {
    fn begin(&mut self, space: &Space, seed: u64) -> Result<Box<dyn Search>> {
        Ok(Box::new(Climb { best: space.start(), seconds: f64::INFINITY, seed }))
    }
}

impl Search for Climb {
    fn propose(&mut self, space: &Space, _capacity: usize) -> Result<Vec<Point>> {
        self.seed = self.seed.wrapping_add(1);
        Ok(vec![space.mutate(&self.best, self.seed)?])
    }

    fn observe(&mut self, _: &Space, point: &[u32], measurement: &Measurement) -> Result<()> {
        if let Some(seconds) = measurement.median().filter(|&seconds| seconds < self.seconds) {
            (self.best, self.seconds) = (point.to_vec(), seconds);
        }
        Ok(())
    }
}

/// Times candidates in this process. One for a device would send it the module's bytes.
struct Stopwatch(Session);

impl Measurer for Stopwatch {
    fn submit(&mut self, trial: &mut Trial) -> Result<()> {
        let mut samples = Vec::new();
        for _ in 0..9 {
            let start = Instant::now();
            trial.run(&mut self.0)?;
            samples.push(start.elapsed().as_secs_f64());
        }
        trial.finish(Measurement::Seconds(samples));
        Ok(())
    }
}

fn main() -> Result<()> {
    let b = Builder::new();
    let x = b.input("x", Type::F32, &[96, 96]);
    b.output("y", x.matmul(x));

    let module = Tuner::new()
        .threads(1)
        .trials(8)
        .strategy(&mut Climbing)
        .measurer(&mut Stopwatch(Session::new()))
        .monitor(|progress| {
            if let Some((kernel, measurement)) = &progress.trial {
                println!("{kernel}: {:?} s", measurement.median());
            }
            ControlFlow::Continue(())
        })
        .tune(&b.finish()?)?;
    module.kernels().for_each(|kernel| println!("{}", kernel.trace));
    Ok(())
}
