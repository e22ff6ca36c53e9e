"""A strategy that climbs by mutation, and a measurer that times in this process."""

import random
import timeit

import tensorsched as ts


class Climb:
    def __init__(self, space: ts.Space, seed: int) -> None:
        self.space, self.random = space, random.Random(seed)
        self.best = (float("inf"), space.start)

    def propose(self, capacity: int) -> list[ts.Point]:
        mutants = [self.space.mutate(self.best[1], self.random.getrandbits(64)) for _ in range(24)]
        ranked = sorted(zip(self.space.predict(mutants), mutants, strict=True))
        return [point for _, point in ranked[:capacity]]

    def observe(self, point: ts.Point, measurement: ts.Measurement) -> None:
        self.best = min(self.best, (measurement.seconds, point))


def measure(trial: ts.Trial) -> list[float]:
    module = trial.module
    return timeit.repeat(lambda: module.run(trial.inputs, out=trial.outputs), number=1, repeat=9)


product = ts.input("a", (96, 96)) @ ts.input("b", (96, 96))
module = ts.tune(ts.program(c=product), strategy=Climb, measurer=measure, trials=12, threads=1)
(kernel,) = module.kernels
print(f"{kernel.start_seconds} s at the start, and {kernel.seconds} s after {kernel.trials} trials")
