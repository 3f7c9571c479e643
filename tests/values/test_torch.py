# ruff: noqa: E501
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from grader.values import may_be_right, preview, to_python, unusable
from tests.values.helpers import reason, sent


def net(forward, **parts):
    """A subclass with this `forward(self, x)`, which declares its parts last to first."""
    model = type("Net", (nn.Module,), {"forward": forward})()
    for name, part in reversed(parts.items()):
        setattr(model, name, part)
    return model


def mlp(forward, **parts):
    return net(forward, **{"a": nn.Linear(12, 5), "b": nn.Linear(5, 3), **parts})


def cnn(forward, **parts):
    usual = {"conv": nn.Conv2d(1, 2, 3, padding=1), "fc": nn.Linear(8, 3), "pool": nn.MaxPool2d(2)}
    return net(forward, **usual | parts)


def rnn(forward, **options):
    return net(forward, rnn=nn.LSTM(4, 5, batch_first=True, **options), fc=nn.Linear(5, 1))


def guarded(m, x):
    assert x.shape[1:] == (3, 2, 2), f"not {x.shape}"
    if x.dim() == 1:
        x = x.unsqueeze(0)
    if x.dim() > 2:
        batch, *_ = x.shape
        x = x.reshape(batch, -1)
    if torch.isnan(x).any():
        raise ValueError
    m.hidden = m.a(x).relu()
    if m.training:
        m.hidden = F.dropout(m.hidden, 0.2)
    return m.b(m.hidden).log_softmax(-1)


def in_place(m, x):
    batch, channels, height, width = x.size()
    x = m.a(x.contiguous().view(batch, channels * height * width).to("cuda"))
    F.relu(x, inplace=True)
    print(x.shape)
    return torch.log_softmax(m.b(F.dropout(x, 0.2, m.training)), dim=1)


def head(m, hidden):
    return F.log_softmax(m.b(F.dropout(hidden, p=0.2, training=m.training)), dim=1)


def placed(m, x):
    return x + m.at(torch.arange(x.size(1)))


def unlearning(m, x):
    with torch.no_grad():
        return m.a(x)


def weights(*shape):
    return nn.Parameter(torch.zeros(shape))


def table(features):
    return net(lambda m, x: m.fc(features(m, x)), w=weights(5, 3), fc=nn.Linear(12, 2))


TAGGER = nn.Sequential(nn.Embedding(5, 3), nn.Flatten(), nn.Linear(12, 2))
MLP = nn.Sequential(
    *(nn.Flatten(), nn.Linear(12, 5), nn.ReLU(), nn.Dropout(0.2), nn.Linear(5, 3)), nn.LogSoftmax(1)
)
CNN = nn.Sequential(
    nn.Conv2d(1, 2, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 3)
)
RNN = rnn(lambda m, x: m.fc(m.rnn(x)[0][:, -1, :]).squeeze(-1))
POOLED = nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.AdaptiveAvgPool2d(1), nn.Flatten())
RESIDUAL = net(lambda m, x: F.relu(m.b(m.a(x).relu()) + x), a=nn.Linear(2, 2), b=nn.Linear(2, 2))
SKIP = net(lambda m, x: x + x.relu())
SHARED = nn.Linear(2, 2)

# fmt: off
SAME = [
    (TAGGER, table(lambda m, x: m.w[x].view(x.size(0), -1))), (TAGGER, table(lambda m, x: F.embedding(x, m.w).flatten(1))),
    (TAGGER, table(lambda m, x: m.w[x.flatten()].view(-1, 12))),
    (TAGGER, table(lambda m, x: torch.index_select(m.w, 0, x.view(-1)).reshape(x.shape[0], -1))),
    (SHARED, net(lambda m, x: x @ m.w + m.b[None], w=weights(2, 2), b=weights(2))),
    (SHARED, net(lambda m, x: torch.addmm(m.b, x, m.w), w=weights(2, 2), b=weights(1, 2))),
    (POOLED, nn.Sequential(nn.Conv2d(1, 2, 3, bias=False), *POOLED[1:])),
    (net(unlearning, a=nn.Linear(2, 2)), nn.Linear(2, 2).requires_grad_(False)),
    (MLP, mlp(guarded)), (MLP, mlp(in_place)),
    (MLP, mlp(lambda m, x: head(m, F.relu(m.a(x.view(-1, 12)))), unused=nn.Linear(1, 1)).eval()),
    (MLP, mlp(lambda m, x: head(m, torch.relu(m.a(x.view(x.size(0), -1)))))),
    (MLP, mlp(lambda m, x: head(m, m.a.forward(x.reshape((len(x), -1))).clamp(min=0)))),
    (MLP, mlp(lambda m, x: head(m, m.a(torch.flatten(x, start_dim=1)).relu()), a=nn.LazyLinear(5))),
    (MLP, mlp(lambda m, x: head(m, (x.flatten(1) @ m.a + m.c).relu()), a=weights(12, 5), c=weights(5))),
    (MLP, mlp(lambda m, x: m.b(m.c(m.a(x.flatten(1))).relu()).softmax(1).log(), c=nn.Dropout(0.2))),
    (MLP, nn.DataParallel(nn.Sequential(MLP[:2], nn.Identity(), nn.ReLU(True), MLP[3:]))),
    (CNN, cnn(lambda m, x: m.fc(m.pool(F.relu(m.conv(x))).view(-1, 2 * 2 * 2)))),
    (CNN, cnn(lambda m, x: m.fc(F.relu(F.max_pool2d(m.conv(x), (2, 2), 2)).flatten(1)))),
    (CNN, cnn(lambda m, x: m.fc(torch.max_pool2d(m.conv(x), 2).flatten(1, 3).relu()), conv=nn.Conv2d(1, 2, (3, 3), padding="same"))),
    (CNN, cnn(lambda m, x: m.fc(m.pool(F.conv2d(x, m.w, m.b, padding=1).relu()).flatten(1)), w=weights(2, 1, 3, 3), b=weights(2))),
    (RNN, rnn(lambda m, x: m.fc(m.rnn(x)[1][0][-1]).view(-1))),
    (RNN, rnn(lambda m, x: m.fc(m.rnn(x)[1][0].squeeze(0)).squeeze())),
    (RNN, rnn(lambda m, x: m.fc(m.rnn(x, (torch.zeros(1, x.size(0), 5).to(x.device),) * 2)[0][:, -1]).squeeze(1))),
    (POOLED, net(lambda m, x: m.a(x).mean(dim=[-2, -1]), a=POOLED[:2])),
    (POOLED, net(lambda m, x: F.adaptive_avg_pool2d(m.a(x), (1, 1)).view(x.shape[0], -1), a=POOLED[:2])),
    (RESIDUAL, net(lambda m, x: torch.add(x, m.a(x)).relu(), a=nn.Sequential(nn.Linear(2, 2), nn.ReLU(), nn.Linear(2, 2)))),
    (nn.Sequential(SHARED, nn.SiLU()), net(lambda m, x: (h := m.a(x)) * h.sigmoid(), a=SHARED)),
    (nn.Sequential(SHARED, nn.LeakyReLU(0.1), nn.GELU()), net(lambda m, x: F.gelu(F.leaky_relu(m.a(x.flatten(1)), 0.1)), a=SHARED)),
    (nn.TransformerEncoderLayer(4, 2, activation="gelu"), nn.TransformerEncoderLayer(4, 2, activation=nn.GELU())),
    (SHARED, net(lambda m, x: m.a(x if torch.is_tensor(x) else torch.tensor(x)), a=SHARED)),
    (net(lambda m, x: x.flatten(1) / 4), net(lambda m, x: (0.25 * x).flatten(1))),
    (net(lambda m, x: x + x.relu() + x.tanh()), net(lambda m, x: x.tanh() + x + x.relu())),
    (net(lambda m, x: x.amax(1)), net(lambda m, x: torch.max(x, dim=1)[0])),
    (nn.Sequential(nn.AvgPool2d(2), nn.ReLU()), net(lambda m, x: F.avg_pool2d(x, 2).maximum(torch.tensor(0)))),
    (nn.LayerNorm(4), net(lambda m, x: F.layer_norm(x, x.shape[-1:], m.w, m.b), w=weights(4), b=weights(4))),
    (CNN, cnn(lambda m, x: m.fc((h := m.pool(m.conv(x).relu().relu())).view(-1, np.prod(h.shape[1:]))))),
    (nn.Embedding(5, 3), net(lambda m, x: m.a(x.long()), a=nn.Embedding(5, 3))),
    (nn.Sequential(nn.MaxPool2d(2), nn.Dropout2d()), nn.Sequential(nn.Dropout2d(), nn.MaxPool2d(2))),
    (nn.CrossEntropyLoss(), F.cross_entropy), (nn.MSELoss(), F.mse_loss), (nn.BCELoss(), F.binary_cross_entropy),
    (nn.CrossEntropyLoss(label_smoothing=0.1), partial(F.cross_entropy, label_smoothing=0.1)),
    (nn.CrossEntropyLoss(torch.tensor([1.0, 2, 7])), nn.CrossEntropyLoss(torch.tensor([0.1, 0.2, 0.7]))), (nn.NLLLoss(), nn.NLLLoss(torch.ones(3))),
    (net(lambda m, x: (h := x.relu()) + h), net(lambda m, x: x.float().relu_() + x)), (SKIP, net(lambda m, x: x.clone().relu_() + x)),
    (nn.L1Loss(), net(lambda m, output, target: F.l1_loss(target, output))),
    (nn.SmoothL1Loss(), nn.HuberLoss()), (nn.L1Loss(), nn.SmoothL1Loss(beta=0)),
    (nn.HuberLoss("sum"), partial(F.smooth_l1_loss, reduction="sum")), (nn.ELU(), nn.CELU()),
    (CNN, nn.Sequential(CNN[0], nn.MaxPool2d(2), nn.LeakyReLU(0), CNN[3:])), (nn.ReLU(), nn.Threshold(0, 0)),
    (nn.ReLU6(), net(lambda m, x: x.clamp(0, 6))), (nn.Hardtanh(), net(lambda m, x: x.clip(-1, 1))),
    (net(lambda m, x: x.relu() + x.tanh() + F.mish(x)), net(lambda m, x: F.mish(x) + x.tanh() + F.elu(x, 0.0))),
]
DIFFERENT = [
    (MLP, mlp(lambda m, x: head(m, m.a(x.flatten(1)))), "with 0 `ReLU` layers (the expected one has 1)"),
    (MLP, mlp(lambda m, x: head(m, m.a(x.flatten(1)).tanh())), "and 1 `Tanh` layer (the expected one has 0)"),
    (MLP, mlp(lambda m, x: head(m, m.a(x.flatten(1).relu()))), "`ReLU` is where `Linear` should be"),
    (MLP, mlp(lambda m, x: head(m, m.a(x).relu())), "should flatten its input"),
    (MLP, mlp(lambda m, x: head(m, m.a(x.flatten()).relu())), "1 `FlattenAll` layer"),
    (MLP, mlp(lambda m, x: head(m, m.a(x.view(-1, 6)).relu())), "gives 6 features"),
    (MLP, mlp(in_place, a=nn.Linear(12, 6)), "`Linear 1` has `out_features=6`, but `5` was expected"),
    (MLP, mlp(in_place, b=nn.Linear(5, 3, bias=False)), "`Linear 2` has `bias=False`"),
    (MLP, mlp(in_place, a=nn.Linear(12, 5).requires_grad_(False)), "`trainable=False`"),
    (MLP, mlp(lambda m, x: head(m, m.a[0](x.flatten(1)).relu()), a=[nn.Linear(12, 5)]), "`nn.ModuleList`"),
    (MLP, mlp(lambda m, x: m.b(F.dropout(m.a(x.flatten(1)).relu(), 0.2)).log_softmax(1)), "after `eval()`, also runs Dropout"),
    (MLP, nn.Sequential(MLP[:-1], nn.LogSoftmax(0)), "`LogSoftmax` has `dim=0`, but `1`"),
    (MLP, nn.Sequential(MLP[:3], nn.Dropout(0.8), MLP[4:]), "`p=0.8`"),
    (MLP, mlp(lambda m, x: m.c(x)), "could not be followed (AttributeError"),
    (MLP, mlp(lambda m, x: None), "returns nothing"),
    (MLP, mlp(lambda m, x: m.a(x) if x.sum() > 0 else x), "depends on the numbers"),
    (nn.NLLLoss(torch.ones(2)), nn.NLLLoss(torch.tensor(np.ones(2))), "weights are float64"),
    (nn.MSELoss(), nn.MSELoss, "is a class that has not been called, but a PyTorch loss"),
    (MLP, nn.MSELoss(), "is a PyTorch loss, but a PyTorch model was expected"),
    (CNN, nn.Sequential(nn.Conv2d(1, 2, 3), CNN[1:]), "`Conv2d` has `padding=0`"),
    (CNN, nn.Sequential(CNN[:2], nn.MaxPool2d(2, 1), CNN[3:]), "`stride=1`"),
    (CNN, nn.Sequential(CNN[:2], nn.AvgPool2d(2), CNN[3:]), "`AvgPool2d`"),
    (RNN, rnn(lambda m, x: m.fc(m.rnn(x)[0][-1]).squeeze()), "`Index` has `arguments=(-1,)`"),
    (RNN, rnn(lambda m, x: m.fc(m.rnn(x)[1][1][-1]).squeeze()), "`CellState`"),
    (RNN, rnn(RNN.forward.__func__, num_layers=2), "`num_layers=2`"),
    (RESIDUAL, net(lambda m, x: F.relu(m.b(h := m.a(x).relu()) + h), a=SHARED, b=nn.Linear(2, 2)), "`Add` has the inputs"),
    (RESIDUAL, net(RESIDUAL.forward.__func__, a=SHARED, b=SHARED), "`Linear 2` has the weights of `Linear 1`"),
    (SKIP, net(lambda m, x: x + x.relu_()), "the inputs"), (SKIP, net(lambda m, x: x.float().relu_() + x), "the inputs"),
    (SKIP, net(lambda m, x: F.dropout(x, 0).relu_() + x), "the inputs"),
    (net(lambda m, x: x[:, :2].relu() + x), net(lambda m, x: x[:, :2].relu_() + x), "`ChangedInPlace`"),
    (SKIP, net(lambda m, x: x.add(x.relu(), alpha=2)), "the unexpected `alpha`"),
    (net(lambda m, x: (x.relu(), x)), net(lambda m, x: (x, x.relu())), "the outputs"),
    (net(lambda m, x: 1 - x), net(lambda m, x: x - 1), "arguments"),
    (net(placed, at=nn.Embedding(9, 2)), net(placed, at=nn.Embedding(8, 2)), "`num_embeddings=8`"),
    (nn.utils.spectral_norm(nn.Linear(2, 2)), SHARED, "SpectralNorm"),
    (SHARED, nn.Module(), 'missing the required "forward"'),
    (rnn(lambda m, x: m.rnn(x)[0].reshape(-1, 5)), rnn(lambda m, x: m.rnn(x)[0].flatten(1)), "`Reshape`"),
    (nn.Transformer(4, 2, 2, 2, 4, batch_first=True), nn.Transformer(4, 4, 2, 2, 4, batch_first=True), "num_heads=4"),
    (cnn(lambda m, x: m.conv(x).view(-1, 8)), cnn(lambda m, x: m.conv(x).view(-1, 4)), "`width=4`"),
    (nn.CrossEntropyLoss(), nn.NLLLoss(), "of the kind `NLLLoss`, but `CrossEntropyLoss`"),
    (nn.HuberLoss(), nn.HuberLoss(delta=2), "`HuberLoss` has `delta=2`, but `1`"),
    (nn.SmoothL1Loss(beta=2), nn.HuberLoss(delta=2), "of the kind `HuberLoss`, but `SmoothL1Loss`"),
    (CNN, nn.Sequential(CNN[0], nn.LeakyReLU(0), CNN[2:4], nn.Linear(8, 4)), "`out_features=4`"),
    (nn.MSELoss(), nn.MSELoss(reduction="sum"), "`reduction='sum'`"),
    (nn.NLLLoss(torch.tensor([1.0, 2])), nn.NLLLoss(torch.tensor([2.0, 1])), "in the proportions `(2, 1)`"),
    (nn.NLLLoss(torch.ones(2), reduction="sum"), nn.NLLLoss(2 * torch.ones(2), reduction="sum"), "`weight=[2, 2]`"),
    (nn.NLLLoss(torch.ones(2), reduction="sum"), nn.NLLLoss(torch.ones(2)), "`reduction='mean'`"),
    (nn.NLLLoss(torch.ones(2)), nn.NLLLoss(torch.tensor([1, 1])), "would fail on any input: its class weights must be a tensor of floats"),
]
GATED = nn.Sequential(SHARED, nn.Sigmoid())
FOR_A_MARKER = [
    (GATED, net(lambda m, x: 1 / (1 + torch.exp(-m.a(x))), a=SHARED)),
    (CNN, nn.Sequential(nn.ZeroPad2d(1), nn.Conv2d(1, 2, 3), CNN[1:])),
    (RNN, rnn(lambda m, x: m.fc(m.rnn(x)[0])[:, -1, 0])),
    (nn.Sequential(SHARED, nn.Softmax(-1)), nn.Sequential(SHARED, nn.Softmax(2))),
    (SHARED, net(lambda m, x: x @ m.w + m.b, w=weights(2, 2), b=weights(2, 1))),
    (TAGGER, table(lambda m, x: m.w[x.flatten()].flatten(1))), (TAGGER, table(lambda m, x: m.w[x.flatten()].view(-1, 3))),
    (TAGGER, table(lambda m, x: m.w.index_select(1, x.flatten()).view(len(x), -1))),
    (net(lambda m, x: m.a(x)[0], a=nn.GRU(2, 2, 2)), net(lambda m, x: m.b(m.a(x)[0])[0], a=nn.GRU(2, 2), b=nn.GRU(2, 2))),
    (nn.MSELoss(), net(lambda m, x, y: ((x - y) ** 2).mean())),
    (nn.CrossEntropyLoss(), net(lambda m, x, y: F.nll_loss(x.log_softmax(1), y))),
]
PLAINLY_WRONG = [
    (TAGGER, table(lambda m, x: m.w[x].flatten(1).relu())), (nn.Embedding(5, 3), net(lambda m, x: F.embedding(x, m.w, 0), w=weights(5, 3))),
    (nn.Linear(2, 2), net(unlearning, a=nn.Linear(2, 2))),
    (nn.Sequential(SHARED, nn.ReLU()), nn.Sequential(SHARED, nn.ReLU6())),
    (GATED, net(lambda m, x: 1 / (1 + torch.exp(-m.a(x))), a=nn.Linear(2, 3))), (GATED, SHARED),
    (CNN, cnn(lambda m, x: m.fc(m.pool(m.conv(x).relu()).view(-1, 4)))),
    (RNN, rnn(RNN.forward.__func__, bias=False)), (nn.MSELoss(), nn.L1Loss()), (MLP, nn.MSELoss()),
    (nn.ReLU(), nn.LeakyReLU()), (nn.SmoothL1Loss(), nn.HuberLoss("sum")), (nn.SmoothL1Loss(), nn.HuberLoss(delta=1.01)),
]
# fmt: on


@pytest.mark.parametrize(("one", "other"), FOR_A_MARKER)
def test_algebra_on_either_side_goes_to_a_marker(one, other):
    for got, expected in ((one, other), (other, one)):
        assert "a person will mark it" in reason(got, expected)
        assert may_be_right(sent([got]), sent([expected]))


@pytest.mark.parametrize(("expected", "got"), PLAINLY_WRONG)
def test_plain_faults_need_no_marker(expected, got):
    assert reason(got, expected)
    assert not may_be_right(sent(got), sent(expected))


def test_what_cannot_be_known_is_not_called_a_fault():
    assert "a function of your own" in reason(lambda x, y: (x - y).abs().mean(), nn.L1Loss())
    sized = cnn(lambda m, x: m.fc((h := m.conv(x)).view(-1, int(h.size(1)))))
    assert "only a real input would tell" in reason(sized, CNN)
    assert may_be_right(sent(sized), sent(CNN))


@pytest.mark.parametrize(("expected", "got"), SAME)
def test_other_spellings_match(expected, got):
    assert unusable(sent(expected)) is None
    assert reason(got, expected) is None


@pytest.mark.parametrize(("expected", "got", "words"), DIFFERENT)
def test_differences_are_named(expected, got, words):
    assert words in reason(got, expected)


def test_looking_at_a_model_leaves_it_as_it_was():
    def forward(m, x):
        m.seen.append(x)
        m.norm.num_batches_tracked.add_(1)
        m.last = m.norm(x)
        return m.last

    model = net(forward, seen=[], norm=nn.BatchNorm1d(2)).eval()
    model.norm.register_forward_hook(lambda *args: calls.append(1))
    calls, state = [], torch.get_rng_state()
    assert to_python(sent(model))["layers"][0]["num_features"] == 2
    assert (model.seen, calls, model.training, hasattr(model, "last")) == ([], [], False, False)
    assert model.norm.num_batches_tracked == 0
    assert torch.equal(state, torch.get_rng_state())
    assert model(torch.ones(3, 2)).shape == (3, 2)


def test_a_reference_that_cannot_be_followed_is_refused():
    def endless(m, x):
        while x.sum() > 0:
            x = x - 1
        return x

    assert "cannot be followed" in unusable(sent([net(lambda m, x: m.missing(x))]))
    assert "cannot be followed" in unusable(sent(net(endless)))
    assert "PyTorch model [Conv2d(1, 2, 3), ReLU," in preview(sent(CNN))


def test_optimizers():
    optim, all_of = torch.optim, partial(nn.Module.parameters, MLP)
    expected = optim.SGD(all_of(), 0.1, momentum=0.9)
    split = [{"params": MLP[at].parameters()} for at in (4, 1)]
    scheduled = optim.SGD(split, lr=1e-1, momentum=0.9, foreach=True)
    optim.lr_scheduler.LinearLR(scheduled)
    assert reason(scheduled, expected) is None
    assert reason(optim.AdamW(all_of(), weight_decay=0), optim.Adam(all_of())) is None
    for got, words in [
        (optim.Adam(all_of()), "of the kind `Adam`, but `SGD`"),
        (optim.SGD(all_of(), 0.01, momentum=0.9), "`lr=0.01`, but `0.1`"),
        (optim.SGD(all_of(), 0.1), "`momentum=0`"),
        (optim.SGD(MLP[4].parameters(), 0.1, 0.9), "18 weights to train, but should have 83"),
    ]:
        assert words in reason(got, expected)
    decayed = [kind(all_of(), weight_decay=0.1) for kind in (optim.Adam, optim.AdamW)]
    assert "`AdamW` was expected" in reason(*decayed)
