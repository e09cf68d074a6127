"""Training runs in plain PyTorch: `peer_torch.py gcos|gmnr DEVICE DTYPE eager|compiled RUN.npz...`."""

import copy
import sys
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.projections = nn.ModuleList(nn.Linear(128, 256) for _ in "qkv")
        self.out = nn.Linear(256, 128)

    def forward(self, query_input: torch.Tensor, key_value_input: torch.Tensor) -> torch.Tensor:
        q, k, v = (
            p(x).view(-1, 4, 1, 64)
            for p, x in zip(self.projections, (query_input, key_value_input, key_value_input), strict=True)
        )
        return query_input + self.out(functional.scaled_dot_product_attention(q, k, v).flatten(1))


def create_swish_dense(inputs: int, units: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, units), nn.SiLU())


class Gcos(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.time = nn.Sequential(create_swish_dense(3, 256), nn.Dropout(0.3))
        self.frequency = nn.Sequential(
            create_swish_dense(5, 512), nn.BatchNorm1d(512), create_swish_dense(512, 256), nn.Dropout(0.4)
        )
        self.scaler = nn.BatchNorm1d(8, affine=False)
        self.mlp = create_swish_dense(512, 128)
        self.cnn = nn.Sequential(
            *(nn.Conv1d(1, 128, 7, padding=3), nn.SiLU(), nn.MaxPool1d(4)),
            *(nn.Conv1d(128, 128, 5, padding=2), nn.SiLU(), nn.Conv1d(128, 64, 5, padding=2), nn.SiLU()),
            *(nn.MaxPool1d(2), nn.AdaptiveMaxPool1d(1), nn.Flatten(), create_swish_dense(64, 128)),
        )
        self.first, self.second, self.head = Attention(), Attention(), nn.Linear(256, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        spectrum = torch.fft.rfft(x)[:, :512].abs() / 512
        energies = [band.square().sum(1) for band in spectrum.split([10, 90, 412], 1)]
        time = torch.stack([x.mean(1), x.std(1), x.square().mean(1).sqrt()], 1)
        frequency = torch.stack([spectrum.mean(1), spectrum.argmax(1) / 512, *energies], 1)
        time, frequency = self.scaler(torch.cat([time, frequency], 1)).split([3, 5], 1)
        m, c = self.mlp(torch.cat([self.time(time), self.frequency(frequency)], 1)), self.cnn(x[:, None])
        m = self.first(m, c)
        return self.head(torch.cat([m, self.second(c, m)], 1))


class Caba(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gates = nn.Conv1d(1, 2, 3, padding=1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        channel, spatial = self.gates(x.mean(2)[:, None]).unbind(1)
        return x * (channel.sigmoid() * (spatial + 1).relu())[:, :, None]


class Block(nn.Module):
    def __init__(self, filters: int) -> None:
        super().__init__()
        self.main = nn.Sequential(
            *(nn.Conv1d(16, filters, 3, padding=1), nn.BatchNorm1d(filters), nn.LeakyReLU(0.3), Caba()),
            *(nn.Dropout(0.1), nn.Conv1d(filters, filters, 3, padding=1), nn.BatchNorm1d(filters)),
        )
        self.shortcut = nn.Identity() if filters == 16 else nn.Conv1d(16, filters, 1)
        self.after = nn.Sequential(nn.LeakyReLU(0.3), Caba())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.after(self.main(x) + self.shortcut(x))


class Gmnr(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(1, 16, 3, (1, 2), 1), nn.Flatten(2), nn.BatchNorm1d(16), nn.MaxPool1d(2)
        )
        self.resnet = nn.Sequential(Block(16), nn.MaxPool1d(2), Block(32))
        self.gru = nn.GRU(16, 16, batch_first=True, bidirectional=True)
        self.dropout, self.head = nn.Dropout(0.1), nn.Linear(64, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        with torch.autocast(x.device.type, enabled=False):
            x = functional.rms_norm(x, [1024]).view(-1, 32, 32)
            gram = x @ x.mT
            x = functional.rms_norm(gram @ gram @ x, [32, 32])
        stem = self.stem(x.view(-1, 1, 512, 2))
        states = self.dropout(self.gru(stem.mT)[0])
        weights = (states @ states.mean(1)[:, :, None] / 32**0.5).softmax(1)
        return self.head(self.dropout(torch.cat([self.resnet(stem).mean(2), (states * weights).sum(1)], 1)))


def train_runs(name: str, device: str, dtype: str, mode: str, *paths: str) -> None:
    """Train a model on each file's windows, and print its test accuracy."""
    model_class = {"gcos": Gcos, "gmnr": Gmnr}[name]
    model = model_class().to(device)  # One module serves all runs, so that it is compiled once.
    training_model = torch.compile(model) if mode == "compiled" else model
    autocast = partial(torch.autocast, device, getattr(torch, dtype), enabled=dtype != "float32")

    def compute_logits(x: torch.Tensor) -> torch.Tensor:
        with torch.no_grad(), autocast():
            return torch.cat([model.eval()(batch) for batch in x.split(32)]).float()

    for seed, path in enumerate(paths):
        arrays = dict(np.load(path))
        learning_rates, patience = arrays.pop("learning_rates"), int(arrays.pop("patience"))
        data = {key: torch.tensor(value, device=device).squeeze(-1) for key, value in arrays.items()}
        torch.manual_seed(seed)
        model.load_state_dict(model_class().state_dict())
        optimizer = torch.optim.Adam(model.parameters(), fused=True)
        scaler = torch.amp.GradScaler(device, enabled=dtype == "float16")
        val_losses = []
        for epoch, rates in enumerate(learning_rates):
            model.train()
            order = torch.randperm(len(data["train_y"]), device=device)
            for rate, batch in zip(rates, order.repeat(2).split(32), strict=False):  # Every batch is full.
                optimizer.param_groups[0]["lr"] = float(rate)
                optimizer.zero_grad()
                with autocast():
                    logits = training_model(data["train_x"][batch])
                scaler.scale(functional.cross_entropy(logits.float(), data["train_y"][batch])).backward()
                scaler.step(optimizer)
                scaler.update()
            if len(data["val_y"]):
                val_losses.append(
                    functional.cross_entropy(compute_logits(data["val_x"]), data["val_y"]).item()
                )
            if patience and np.argmin(val_losses) == epoch:
                best_state = copy.deepcopy(model.state_dict())
            elif patience and epoch - np.argmin(val_losses) == patience:
                break
        if patience:
            model.load_state_dict(best_state)
        is_correct = compute_logits(data["test_x"]).argmax(1) == data["test_y"]
        print(f"accuracy={is_correct.float().mean().item()}", flush=True)


if __name__ == "__main__":
    train_runs(*sys.argv[1:])
