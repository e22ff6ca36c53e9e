use crate::support::*;
use std::{ops::ControlFlow, time::Duration};
use tensorsched::{Builder, ErrorKind, Fusion, Session, Type};

#[test]
fn a_monitor_hears_of_trials_and_ends_the_search_with_a_module() {
    let (database, mut heard) = (scratch("records.db"), 0);
    let tuner = tuner(1000).named_strategy("random").database(&database).monitor(|progress| {
        heard += progress.trial.iter().filter(|(_, result)| result.median().is_some()).count();
        if progress.trials < 2 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    let module = tuner.tune(&square()).unwrap();
    assert_squares(&mut Session::new(), &module);
    let kernel = module.kernels().next().unwrap();
    assert!(kernel.checked && kernel.seconds.is_some() && (2..100).contains(&kernel.trials));
    assert!(heard > 0 && database.exists());
}

#[test]
fn no_time_and_no_trials_are_limits() {
    for tuner in [tuner(0), tuner(1000).time(Duration::ZERO)] {
        let module = tuner.tune(&square()).unwrap();
        assert_eq!(module.kernels().map(|kernel| kernel.trials).sum::<u64>(), 0);
    }
}

#[test]
fn the_fusion_decides_the_kernels() {
    let b = Builder::new();
    let (x, i) = (b.input("x", Type::F32, &[8, 8]), b.axis(8));
    b.output("y", x.matmul(x).at(&[i, i]).exp().compute(&[i]));
    let program = b.finish().unwrap();
    let module = tuner(0).fusion(Fusion::None).tune(&program).unwrap();
    assert!(module.kernels().count() > 1);
}

#[test]
fn the_superoptimiser_can_be_ruled_out() {
    let b = Builder::new();
    let (x, v) = (b.input("x", Type::F32, &[128, 128]), b.input("v", Type::F32, &[128, 4]));
    b.output("y", x.matmul(b.input("w", Type::F32, &[128, 128])).matmul(v));
    let program = b.finish().unwrap();
    let [found, plain] = [tuner(0).fusion(Fusion::Discovered), tuner(0).no_superopt()]
        .map(|tuner| tuner.tune(&program).unwrap().kernels().map(|k| k.operations).sum::<u64>());
    assert!(found < plain / 8);
}

#[test]
fn a_wrong_option_is_named() {
    let cases = [
        (tuner(0).target("vax"), ErrorKind::Invalid, "vax"),
        (tuner(0).target("a\0"), ErrorKind::Invalid, "NUL"),
        (tuner(0).named_strategy("luck"), ErrorKind::Invalid, "luck"),
        (tuner(0).helper_directory("/nowhere"), ErrorKind::Helper, "/nowhere"),
        (tuner(0).target("x86-64").bf16(), ErrorKind::Unsupported, "bf16"),
        (tuner(1).runner("exit 7"), ErrorKind::Helper, "exit 7"),
    ];
    for (tuner, kind, words) in cases {
        assert_fails(tuner.tune(&square()), kind, words);
    }
}
