"""ResNet-50 and MiniLM in int8, beside the peers on the same files.

Their weights have 7 bits, with which the peers' integer products are exact on every CPU.
"""

from dataclasses import replace

import onnx
from onnxruntime import quantization

from bench import command, tuning, zoo
from bench.models import Array, Workload

TOLERANCE = 0.2
"""A code that rounds the other way changes later ones. On ResNet-50, ONNX Runtime differs from
itself by 0.1 when its graph optimisations are off."""


class _OneSample:
    def __init__(self, inputs: dict[str, Array]) -> None:
        self._left = iter([inputs])

    def get_next(self) -> dict[str, Array] | None:
        return next(self._left, None)


def _resnet(bench: command.Bench) -> Workload:
    """In the QDQ format, calibrated on the input that it is timed on."""
    plain = zoo.workload("microsoft/resnet-50", bench.options.build)
    path = plain.path.with_stem(f"{plain.path.stem}-int8")
    if not path.exists():
        prepared = path.with_suffix(".partial")
        quantization.quant_pre_process(plain.path, prepared, skip_symbolic_shape=True)
        [declared] = onnx.load(prepared, format="protobuf").graph.input
        quantization.quantize_static(
            prepared,
            prepared,
            _OneSample({declared.name: plain.inputs[0]}),
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
        prepared.replace(path)
    return replace(plain, path=path)


def _row(bench: command.Bench, workload: Workload, threads: int) -> command.Row:
    tuned = bench.tune(workload, threads, tuning.budget(bench.options.time))
    contenders = [bench.ours(tuned.module, threads), *bench.engines(workload, threads)]
    results = bench.compare(contenders, workload)
    ours, *theirs = results.values()
    return {
        "model": workload.path.stem,
        "threads": str(threads),
        **{f"{each.name}, ms": command.milliseconds(result) for each, result in results.items()},
        "against the faster": f"{ours.against_fastest(theirs):.2f}",
        "our error": f"{ours.error:.0e}",
        f"{contenders[-1].name}'s error": f"{theirs[-1].error:.0e}",
    }


def _tables(bench: command.Bench) -> list[command.Section]:
    bench.tolerance = TOLERANCE
    workloads = [_resnet(bench), zoo.minilm(bench.options.build, 128, file="model_quantized")]
    return [[_row(bench, each, threads) for each in workloads for threads in bench.thread_counts]]


def main() -> None:
    command.run(command.make_parser(__doc__, tune_seconds=120).parse_args(), _tables)


if __name__ == "__main__":
    main()
