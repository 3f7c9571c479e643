"""A PyTorch assignment, through the commands."""

from tests.support import Sample

NOTEBOOK = """
import grader
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
x = torch.linspace(-1, 1, 32)[:, None]
data = TensorDataset(x, 2 * x)
# ---
def make():
    ### BEGIN SOLUTION
    return nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1))
    ### END SOLUTION
# ---
q = grader.question("model", points=1)

@q.check
def layers():
    return make()
# ---
def train(model):
    ### BEGIN SOLUTION
    optimizer = torch.optim.SGD(model.parameters(), 0.2)
    for inputs, targets in [*DataLoader(data, 8, shuffle=True)] * 5:
        nn.MSELoss()(model(inputs), targets).backward()
        optimizer.step()
        model.zero_grad()
    ### END SOLUTION
# ---
q = grader.question("train", points=2)

@q.check(noisy=True)
def slope():
    train(model := nn.Linear(1, 1))
    return model.weight

@q.check(up_to=["case", "order"], points=0)
def names():
    return [name for name, _ in nn.Linear(1, 1).named_parameters()]
"""
MAKE = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.out, self.hidden = nn.Linear(8, 1, device="cuda"), nn.LazyLinear(8)
    def forward(self, x):
        return self.out(torch.tanh(self.hidden(x.cuda())))
def make():
    return Net().to(torch.device("cuda:0"))
"""
TRAIN = """
def train(model):
    optimizer = torch.optim.SGD(model.cuda().parameters(), lr=0.2)
    total = torch.zeros(1, device="cuda")
    batches = [*DataLoader(data, 8, shuffle=True, num_workers=2, pin_memory=True)]
    for inputs, targets in batches * 5:
        loss = ((model(inputs.to("cuda", non_blocking=True)) - targets.to(0)) ** 2).mean()
        total += loss.detach()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    torch.cuda.synchronize()
"""


def test_a_class_is_graded(tmp_path):
    sample = Sample.make(tmp_path, NOTEBOOK).build()
    sample.submit("gpu", {"def make": MAKE, "def train": TRAIN})
    wrong = "def make():\n    return nn.Sequential(nn.Linear(1, 8), nn.Linear(8, 1))"
    sample.submit("wrong", {"def make": wrong, "def train": "def train(model):\n    pass"})
    branching = MAKE.replace("return self.out(", "return x if x.isnan().any() else self.out(")
    sample.submit("branching", {"def make": branching})
    sample.grade()
    assert sample.results()["branching"].questions[0].verdict == "needs_marking"
    assert {name: result.score for name, result in sample.results().items()} == {
        "branching": 0,
        "gpu": 3,
        "wrong": 0,
    }
    assert "ran on the CPU" in sample.report("gpu")
    assert "ran on the CPU" not in sample.report("wrong")
    assert "<code>Tanh</code> layers (the expected one has 1)" in sample.report("wrong")
