use crate::support::*;
use std::{cell::RefCell, collections::BTreeMap, io, ops::ControlFlow, rc::Rc, time::Duration};
use tensorsched::{Error, ErrorKind, Failure, Measurement, Measurer, Module, Point, Result};
use tensorsched::{Search, Session, Space, Strategy, Tensor, Trial, TrialId};

/// More trials than any strategy here proposes.
const ENOUGH: usize = 100;

/// What the callbacks have seen, and the one that is to fail or panic.
#[derive(Default)]
struct Log {
    calls: Vec<&'static str>,
    observed: Vec<Measurement>,
    fails: &'static str,
    panics: &'static str,
}

#[derive(Clone, Default)]
struct Script(Rc<RefCell<Log>>);

impl Script {
    fn call(&self, name: &'static str) -> Result<()> {
        let mut log = self.0.borrow_mut();
        log.calls.push(name);
        if name == log.panics {
            panic_with(name);
        }
        if name == log.fails {
            return Err(Error::callback(io::Error::new(io::ErrorKind::BrokenPipe, name)));
        }
        Ok(())
    }

    fn count(&self, name: &str) -> usize {
        self.0.borrow().calls.iter().filter(|&&call| call == name).count()
    }

    /// Tunes with a strategy, a measurer and a monitor that all keep to this script.
    fn tune(&self) -> Result<Module> {
        let mut remote = Remote(self.clone(), BTreeMap::new());
        let result = tuner(ENOUGH)
            .strategy(&mut self.clone())
            .measurer(&mut remote)
            .monitor(|_| {
                self.call("update").unwrap();
                ControlFlow::Continue(())
            })
            .tune(&square());
        assert!(remote.1.is_empty(), "a trial was neither finished nor cancelled");
        result
    }
}

/// Proposes the templates.
struct Listed(Script, Vec<Point>);

impl Strategy for Script {
    fn begin(&mut self, space: &Space, _: u64) -> Result<Box<dyn Search>> {
        self.call("begin")?;
        let points = space.templates().take(6).collect::<Result<_>>()?;
        self.call("begun")?;
        Ok(Box::new(Listed(self.clone(), points)))
    }
}

impl Search for Listed {
    fn propose(&mut self, _: &Space, capacity: usize) -> Result<Vec<Point>> {
        self.0.call("propose")?;
        Ok(self.1.drain(..capacity.min(self.1.len())).collect())
    }

    fn observe(&mut self, _: &Space, _: &[u32], measurement: &Measurement) -> Result<()> {
        self.0 .0.borrow_mut().observed.push(measurement.clone());
        self.0.call("observe")
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.0.call("end").unwrap();
    }
}

/// Runs a copy of each candidate as a device would, and answers only when it is polled.
struct Remote(Script, BTreeMap<TrialId, Vec<Tensor>>);

impl Measurer for Remote {
    fn capacity(&self) -> usize {
        3
    }

    fn submit(&mut self, trial: &mut Trial) -> Result<()> {
        self.0.call("submit")?;
        let module = unsafe { Module::from_bytes(trial.module().as_bytes()) }?;
        self.1.insert(trial.id(), Session::new().run(&module, &trial.inputs())?);
        Ok(())
    }

    fn poll(&mut self, trials: &mut [Trial], _: Duration) -> Result<()> {
        self.0.call("poll")?;
        if trials.len() > 1 {
            self.0.call("overlap")?;
        }
        trials.reverse();
        let results = self.1.remove(&trials[0].id()).unwrap();
        for (output, result) in trials[0].outputs().into_iter().zip(results) {
            output.copy_from_slice(result.view().as_bytes());
        }
        trials[0].finish(Measurement::Seconds(vec![0.25; 3]));
        Ok(())
    }

    fn cancel(&mut self, trial: TrialId) {
        self.1.remove(&trial).unwrap();
        self.0.call("cancel").unwrap();
    }
}

#[test]
fn a_strategy_observes_what_a_background_measurer_reports() {
    let script = Script::default();
    let module = script.tune().unwrap();
    assert_squares(&mut Session::new(), &module);
    assert_eq!(module.kernels().next().unwrap().seconds, Some(0.25));
    assert!(script.count("overlap") > 0 && script.count("begun") == script.count("end"));
    let observed = &script.0.borrow().observed;
    assert!(observed.len() > 2 && observed.iter().all(|result| result.median() == Some(0.25)));
}

#[test]
fn the_error_of_a_callback_is_the_callers_own_again() {
    for name in ["begin", "propose", "observe", "submit", "poll"] {
        let script = Script::default();
        script.0.borrow_mut().fails = name;
        let error = script.tune().unwrap_err();
        assert_eq!((error.kind(), &error.to_string()[..]), (ErrorKind::Callback, name));
        assert_eq!(error.downcast_ref::<io::Error>().unwrap().kind(), io::ErrorKind::BrokenPipe);
        assert_eq!((script.count(name), script.count("begun")), (1, script.count("end")));
    }
}

#[test]
fn the_panic_of_a_callback_goes_on_in_the_caller() {
    for name in ["begin", "propose", "observe", "end", "submit", "poll", "cancel", "update"] {
        let script = Script::default();
        script.0.borrow_mut().panics = name;
        script.0.borrow_mut().fails = if name == "cancel" { "poll" } else { "" };
        assert_eq!(panic_of(|| script.tune()), name);
        assert_eq!((script.count(name), script.count("begun")), (1, script.count("end")));
    }
}

struct Simple<F>(F);

impl<F: FnMut(&mut Trial) -> Result<()>> Measurer for Simple<F> {
    fn submit(&mut self, trial: &mut Trial) -> Result<()> {
        self.0(trial)
    }
}

#[test]
fn a_failed_or_unchecked_trial_reaches_the_strategy_as_such() {
    let (script, mut proposed) = (Script::default(), 0);
    let mut measurer = Simple(|trial: &mut Trial| {
        proposed += script.count("propose").min(1);
        if proposed != 2 {
            trial.run(&mut Session::new())?;
        }
        trial.finish(match proposed {
            1 => Measurement::Failed(Failure::DeviceLost, "no\0cable".into()),
            _ => Measurement::Seconds(vec![1.]),
        });
        Ok(())
    });
    tuner(ENOUGH).strategy(&mut script.clone()).measurer(&mut measurer).tune(&square()).unwrap();
    let observed = &script.0.borrow().observed;
    assert!(observed.contains(&Measurement::Failed(Failure::DeviceLost, "no\\0cable".into())));
    assert!(observed.iter().any(|m| matches!(m, Measurement::Failed(Failure::WrongResult, _))));
}

#[test]
fn a_measurer_that_never_finishes_is_told_so() {
    let result = tuner(ENOUGH).measurer(&mut Simple(|_: &mut Trial| Ok(()))).tune(&square());
    assert_fails(result, ErrorKind::Callback, "submit must finish");
}

#[derive(Clone)]
struct Proposing(fn(&Space, usize) -> Result<Vec<Point>>);

impl Strategy for Proposing {
    fn begin(&mut self, _: &Space, _: u64) -> Result<Box<dyn Search>> {
        Ok(Box::new(self.clone()))
    }
}

impl Search for Proposing {
    fn propose(&mut self, space: &Space, capacity: usize) -> Result<Vec<Point>> {
        self.0(space, capacity)
    }

    fn observe(&mut self, _: &Space, _: &[u32], _: &Measurement) -> Result<()> {
        Ok(())
    }
}

#[test]
fn a_proposal_that_does_not_fit_is_refused() {
    let tune = |propose| tuner(ENOUGH).strategy(&mut Proposing(propose)).tune(&square());
    assert_fails(tune(|_, _| Ok(vec![vec![0]])), ErrorKind::Invalid, "a point has 1 choices");
    let too_many = tune(|space, capacity| Ok(vec![space.start(); capacity + 1]));
    assert_fails(too_many, ErrorKind::Callback, "given room for");
}

#[test]
fn a_space_describes_its_points() {
    let mut strategy = Proposing(|space, _| {
        let (start, decisions) = (space.start(), space.decisions());
        assert_eq!(start.len(), decisions.len());
        let mut steps = 0;
        for (&choice, decision) in start.iter().zip(&decisions) {
            assert!(!decision.name.is_empty() && decision.choices.windows(2).all(|w| w[0] < w[1]));
            steps +=
                usize::from(choice > 0) + usize::from(choice as usize + 1 < decision.choices.len());
        }
        assert_eq!(space.neighbours(&start)?.len(), steps);
        assert!((0..20).any(|seed| space.mutate(&start, seed).unwrap() != start));
        let estimates = space.predict(&[start.clone(), vec![999; start.len()]])?;
        assert!(estimates[0] < 1. && estimates[1].is_infinite() && space.hints().is_empty());
        assert_fails(space.neighbours(&[]), ErrorKind::Invalid, "decisions");
        assert_fails(space.mutate(&[], 0), ErrorKind::Invalid, "decisions");
        assert_fails(space.predict(&[vec![]]), ErrorKind::Invalid, "decisions");
        Err(Error::callback("seen"))
    });
    assert_fails(
        tuner(ENOUGH).strategy(&mut strategy).tune(&square()),
        ErrorKind::Callback,
        "seen",
    );
}
