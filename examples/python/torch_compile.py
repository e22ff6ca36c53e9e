"""Compiles a PyTorch model. The installed package gives the back end its name."""

import torch
from torch import nn

model = nn.Sequential(
    nn.Conv2d(3, 16, 3, padding=1),
    nn.BatchNorm2d(16),
    nn.ReLU(),
    nn.AdaptiveAvgPool2d(1),
    nn.Flatten(),
    nn.Linear(16, 10),
).eval()
compiled = torch.compile(model, backend="tensorsched", options={"trials": 8})

image = torch.randn(1, 3, 32, 32)
with torch.inference_mode():
    torch.testing.assert_close(compiled(image), model(image))
    print(compiled(image))
