"""torch.compile's back end against eager PyTorch, and PyTorch's tensors in a module."""

import copy
import gc
import logging
import re
import sys
import weakref

import numpy as np
import pytest
import tensorsched as ts
from tensorsched import errors

from test.python.support import product

INF = float("inf")


@pytest.fixture(scope="module", autouse=True)
def _import_torch():
    """It takes seconds, which only the process that runs these tests should pay."""
    global torch, nn, F
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "dont_write_bytecode", False)  # the example imports it again
        import torch
        from torch import nn

        F = nn.functional
        yield


@pytest.fixture(autouse=True)
def _afresh(caplog):
    torch.manual_seed(0)
    torch.compiler.reset()
    caplog.set_level(logging.INFO, "tensorsched.torch")
    with torch.no_grad():
        yield


def compiled(model, *, dynamic=None, **options):
    return torch.compile(model, backend=ts.torch.backend, dynamic=dynamic, options=options)


def assert_same(found, expected):
    torch.testing.assert_close(
        found, expected, rtol=1e-4, atol=1e-4, equal_nan=True, check_stride=True
    )


def modules(caplog):
    return caplog.text.count("a module computes")


def left(caplog):
    assert "operators are left" not in caplog.text
    return sorted(re.findall(r"\(aten\.(\w+)\S*\) is left to PyTorch", caplog.text))


# ---- Tensors ----


def test_a_module_reads_and_writes_pytorchs_memory():
    module, (a, b) = ts.tune(product(), trials=0), torch.randn(2, 24, 24)
    out = torch.zeros(2, 24, 24)
    module.run([nn.Parameter(a), b], out=[out[1]])
    assert_same(out, torch.stack([0 * a, a @ b]))
    assert_same(module(a, b), a @ b)
    np.testing.assert_array_equal(module.run([a, b])[0], out[1].numpy(), strict=True)
    for wrong, words in [
        (b.double(), "dtype torch.float64, and must have float32"),
        (b[1:], r"shape \(23, 24\)"),
        (b.T, r"strides \(1, 24\)"),
        (b.to("meta"), "device meta"),
        (b.to_sparse(), "DLPack"),
    ]:
        with pytest.raises(errors.TensorError, match=f'input "b" .*{words}'):
            module(a, wrong)


def test_bfloat16_passes_as_an_input_a_constant_and_a_result():
    x, w = torch.randn(2, 9).bfloat16()
    module = ts.tune(ts.program(y=ts.input("x", 9, torch.bfloat16) + ts.constant(w)), trials=0)
    torch.testing.assert_close(module(x), x + w, rtol=0, atol=0)


# ---- Operators ----


def elementwise(x, n):
    names = "abs ceil cos erf exp floor log neg reciprocal relu rsqrt sigmoid sin sqrt tanh"
    activations = [F.silu, F.hardswish, F.hardsigmoid, F.relu6, F.leaky_relu]
    values = [getattr(torch, name)(x) for name in names.split()] + [f(x) for f in activations]
    # PyTorch's GELU of infinity is NaN.
    values += [F.gelu(x.clamp(-9, 9), approximate=form) for form in ("none", "tanh")]
    values += [x**2, x**3, x**0.5, 2 - x, x / 3, n / 4, n * 0.5]
    values += [x.add(n, alpha=2), x.sub(n, alpha=0.5), x.maximum(n), x.minimum(n), x.clamp(max=1)]
    values += [x.clamp_min(0), x.clamp_max(0), x.masked_fill(n > 0, -INF), x.where(n < 0, n)]
    tests = [x == n, n != 1, n < 0.5, x <= n, x > 1, n >= 2, x.logical_not(), x.logical_and(n)]
    return torch.stack(values), torch.stack([*tests, x.logical_or(n)]), n * 3 - n, x.double() * 0.1


def shapes(x, n):
    first, second = x.split([1, 3], -1)
    views = [x.permute(-1, 0, 1), x.transpose(0, 2), x[0].t(), x[:, 1:, -3::2], x[-1], x[:, 9:]]
    views += [x[:, None].expand(-1, 2, -1, -1), x[:1].squeeze(), first, second, *x.chunk(2, 1)]
    others = [torch.cat([x, n], 1), F.pad(x, (1, 0, 2, -1), value=7), x.mT.reshape(8, 3)]
    return [2 * each for each in [*views, *others, x.unbind(1)[2]]]


def reductions(x, n):
    masked = x.masked_fill(n[:, :, :1] > 0, -INF)
    folds = [x.sum((0, -1)), x.mean(1, keepdim=True), x.amax(-1), x.amin(), n.sum(), x.mean()]
    soft = [
        x.softmax(1),
        x.log_softmax(-1),
        masked.softmax(-1),
        torch.ops.aten._safe_softmax(masked, -1),
    ]
    return *folds, *soft, (n > 0).sum(0), torch.baddbmm(x[:, :, :1], x, x.mT, beta=2, alpha=3)


@pytest.mark.parametrize("function", [elementwise, shapes, reductions])
def test_operators_are_taken_and_match_even_on_nan_and_infinity(function, caplog):
    x, n = 3 * torch.randn(2, 3, 4), torch.randint(-3, 4, (2, 3, 4), dtype=torch.int32)
    odd = x.clone()
    odd[0, :, 1], odd[1, 0] = torch.tensor([INF, -INF, 0]), torch.nan
    ours = compiled(function)
    for each in (x, odd):
        assert_same(ours(each, n), function(each, n))
    assert (left(caplog), modules(caplog)) == ([], 1)


def test_a_convolutional_network_is_one_module(caplog):
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3, stride=(2, 1), padding=(1, 2), dilation=(1, 2)),
        nn.BatchNorm2d(8),
        nn.MaxPool2d(3, 2, 1, ceil_mode=True),
        nn.ConvTranspose2d(8, 8, 3, 2, 1, output_padding=1, groups=2, bias=False),
        nn.GroupNorm(2, 8),
        nn.AvgPool2d(3, 1, 1, count_include_pad=False),
        nn.AdaptiveAvgPool2d((2, 3)),
        nn.Flatten(),
        nn.Linear(48, 40),
        nn.LayerNorm(40, elementwise_affine=False),
    ).eval()
    for weight in [*model.parameters(), model[1].running_mean, model[1].running_var]:
        weight.uniform_(0.1, 1)
    x = torch.randn(2, 3, 15, 16)
    assert_same(compiled(model, trials=2)(x), model(x))
    assert (left(caplog), modules(caplog)) == ([], 1)


def test_attention_matches_with_each_kind_of_mask(caplog):
    def attend(q, k, v, mask):
        forms = [{"scale": 0.3}, {"is_causal": True}, {"attn_mask": mask}]
        return [F.scaled_dot_product_attention(q, k, v, **form) for form in forms]

    q, (k, v), mask = torch.randn(1, 2, 5, 8), torch.randn(2, 1, 2, 7, 8), torch.rand(5, 7) > 0.4
    mask[3] = False
    assert_same(compiled(attend)(q, k, v, mask), attend(q, k, v, mask))
    assert (left(caplog), modules(caplog)) == ([], 1)


def test_attention_with_shared_keys_and_a_computed_mask_is_one_module(caplog):
    def attend(q, k, v, padding, seen):
        mask = ~padding & seen | seen[:1]
        return F.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)

    q, (k, v), masks = (
        torch.randn(2, 6, 5, 8),
        torch.randn(2, 2, 2, 7, 8),
        torch.rand(2, 5, 7) > 0.5,
    )
    assert_same(compiled(attend)(q, k, v, *masks), attend(q, k, v, *masks))
    assert (left(caplog), modules(caplog)) == ([], 1)


def test_a_transformer_is_one_module_after_its_embedding(caplog):
    layer = nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True)
    model = nn.Sequential(nn.Embedding(10, 16), layer).eval()
    ours, tokens = compiled(model), torch.randint(10, (2, 6))
    assert_same(ours(tokens), model(tokens))
    assert (left(caplog), modules(caplog)) == (["embedding"], 1)
    with pytest.raises(IndexError):
        ours(tokens + 10)


def test_fused_layers_match_with_masks(caplog):
    layer = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True, norm_first=True).eval()
    attention = layer.self_attn

    def attend(x, padding, later):
        return (
            layer(x, src_key_padding_mask=padding),
            layer(x, later, padding),
            attention(x, x, x, attn_mask=later),
            attention(x, x, x, padding, average_attn_weights=False),
            attention(x, x, x, need_weights=False),
        )

    x, later = torch.randn(3, 3, 8), torch.ones(3, 3).triu(1) > 0
    padding = torch.tensor([[0, 0, 1], [0, 1, 1], [0, 0, 0]]) > 0
    assert_same(compiled(attend)(x, padding, later), attend(x, padding, later))
    assert not any("attention" in name or "layer" in name for name in left(caplog))


# ---- What is left to PyTorch ----


def test_unknown_operators_and_types_run_between_modules(caplog):
    def function(x):
        values, order = (x @ x).relu().sort()
        pooled, places = F.max_pool2d(x[None, None], 2, return_indices=True)
        return (values * 2).half().exp() + 1, order + 1, pooled, places

    x = torch.randn(6, 6) / 3
    assert_same(compiled(function)(x), function(x))
    assert {"sort", "exp", "max_pool2d_with_indices"} <= set(left(caplog))
    assert modules(caplog) == 2


def test_strides_aliases_and_mutations_are_those_of_eager():
    def function(x, counter):
        counter.add_(1)
        y = x.permute(0, 2, 3, 1).exp()
        return y, y[0], x[1], y.as_strided((3, 2), (1, 5)).cumsum(0), x + torch.arange(5)

    x = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    for each in (x, x.contiguous()):
        counter = torch.zeros(2)
        found = compiled(function)(each, counter)
        assert counter.tolist() == [1, 1]
        assert_same(found, function(each, counter))
        assert (found[1].data_ptr(), found[2].data_ptr()) == (
            found[0].data_ptr(),
            each[1].data_ptr(),
        )


def test_random_numbers_come_in_eagers_order():
    def function(x):
        return torch.rand_like((x @ x).cumsum(0).exp()) + 2 * torch.rand(4, 4)

    x, ours = torch.randn(4, 4), compiled(function)
    for seed in (1, 2):
        torch.manual_seed(seed)
        found = ours(x)
        torch.manual_seed(seed)
        assert_same(found, function(x))


def test_training_is_left_whole_with_a_warning(caplog):
    model, x = nn.Linear(4, 3), torch.randn(2, 4)
    with torch.enable_grad(), pytest.warns(UserWarning, match="no_grad"):
        compiled(model)(x).sum().backward()
    assert_same(model.weight.grad, x.sum(0).repeat(3, 1))
    assert not modules(caplog)


def test_dynamic_shapes_get_a_module_each(caplog):
    def function(x):
        return x.reshape(x.shape[0] * 2, -1).softmax(0) / x.shape[0]

    ours = compiled(function, dynamic=True)
    for rows in (3, 5, 3):
        x = torch.randn(rows, 4)
        assert_same(ours(x), function(x))
    assert modules(caplog) == 2


def test_a_wrong_option_is_named():
    with pytest.raises(Exception, match='no option "seconds"'):
        compiled(torch.exp, seconds=3)(torch.ones(2))


# ---- Weights ----


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.weight[5, 7].add_(1),
        lambda model: model.weight.data.mul_(2),
        lambda model: setattr(model.weight, "data", torch.randn(40, 40)),
        lambda model: setattr(model, "weight", nn.Parameter(torch.randn(40, 40))),
    ],
    ids=["in place", "through data", "new memory", "new parameter"],
)
def test_a_change_of_weights_is_seen(change, caplog):
    model, x = nn.Linear(40, 40), torch.randn(2, 40)
    ours = compiled(model)
    for _ in range(2):
        ours(x)
        change(model)
        assert_same(ours(x), model(x))
    assert modules(caplog) == 3


def test_a_weight_that_keeps_changing_becomes_an_input(caplog):
    model, x = nn.Linear(4, 4), torch.randn(2, 4)
    ours = compiled(model)
    for _ in range(6):
        model.bias.add_(1)
        assert_same(ours(x), model(x))
    assert modules(caplog) == 3


def test_without_freezing_even_a_hidden_write_is_seen(caplog):
    model, x = nn.Linear(40, 40), torch.randn(2, 40)
    ours = compiled(model, freeze=False)
    for _ in range(2):
        model.weight.data[5, 7] += 1
        assert_same(ours(x), model(x))
    assert modules(caplog) == 1


def test_twins_that_share_a_graph_keep_their_own_weights_and_no_longer(caplog):
    ours = compiled(lambda model, x: model(x).relu())
    first, x = nn.Linear(4, 4), torch.randn(2, 4)
    second = copy.deepcopy(first)
    second.weight.neg_()
    with torch.inference_mode():
        for _ in range(2):
            assert_same([ours(first, x), ours(second, x)], [first(x).relu(), second(x).relu()])
    assert modules(caplog) == 2
    memory = weakref.ref(second.weight.untyped_storage())
    del second
    gc.collect()
    assert memory() is None
