"""Trains a stack of networks that predict a target. They differ in their random numbers alone."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from missfit.arrays import Matrix, Sample
from missfit.networks.layers import Layers, run
from missfit.networks.members import Supervision, padded
from missfit.networks.training import Adam, choose_device, steps_at, training_mode

WARM_UP_SHARE = 0.1  # of the steps, over which the learning rate rises before it falls to zero
MASKS = 61  # of dropout, drawn once and reused: drawing one a step would double a step's cost


@training_mode()
def train(
    setting: Supervision, rows: Sample, seed: int, dtype: type = np.float32
) -> list[list[Matrix]]:
    """Each member's (outputs, inputs + 1) matrices, the biases last."""
    random, device = np.random.default_rng(seed), choose_device(setting.device)
    (n_rows, n_inputs), n_outputs = rows.X.shape, rows.n_outputs
    batch, members = min(setting.batch_rows, n_rows), setting.members

    def sent(array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array, dtype)).to(device)

    features: Matrix = np.zeros((n_rows, padded(n_inputs)), dtype)
    features[:, :n_inputs], features[:, -1] = rows.X, 1
    features_sent, targets = sent(features), sent(rows.targets())
    row_weights = sent((np.ones(n_rows) if rows.weights is None else rows.weights)[:, None] / batch)
    inputs = features_sent.new_zeros(members * batch, padded(n_inputs))
    network = Layers(
        [_initial_weights(setting, rows, random) for _ in range(members)],
        ["relu"] * setting.depth + ["linear"],
        inputs.view(members, batch, -1).mT,
    )
    kept = random.random((MASKS, members, padded(setting.width), batch)) >= setting.dropout
    kept[:, :, -1] = True  # the constant unit
    masks, optimizer, backward = sent(kept), Adam(network), network.backward()
    passes = network.forward_by_layer()
    scores, delta = (each[:, :n_outputs].mT for each in (network.outputs, network.delta))

    n_steps = setting.steps(n_rows)
    done = (np.arange(n_steps) + 0.5) / n_steps
    rates = setting.rate * np.minimum(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE))
    batches = _batches(n_rows, members, batch, random, device)
    chosen_masks = random.integers(MASKS, size=(n_steps, setting.depth)).tolist()
    for (step, rate), drawn in zip(steps_at(rates.tolist()), batches, strict=False):
        torch.index_select(features_sent, 0, drawn, out=inputs)
        for (operations, outputs), mask in zip(passes, chosen_masks[step], strict=False):
            run(operations)
            outputs.mul_(masks[mask])
        run(passes[-1][0])
        if rows.task != "regression":
            scores.copy_(scores.sigmoid() if n_outputs == 1 else scores.softmax(2))
        errors = scores - targets[drawn].view(scores.shape)
        delta.copy_(errors.mul_(row_weights[drawn].view(members, batch, 1)))
        run(backward)
        optimizer.step(rate)
        network.shrink(rate * setting.decay)
    return [_without_dropout(network.weights(m), setting.dropout) for m in range(members)]


def _initial_weights(
    setting: Supervision, rows: Sample, random: np.random.Generator
) -> list[Matrix]:
    """Hidden units start with inputs of about equal spread, and the output at the target's mean."""
    widths = [rows.X.shape[1], *[setting.width] * setting.depth, rows.n_outputs]
    weights = [random.normal(size=(out, n + 1)) / np.sqrt(n) for n, out in pairwise(widths)]
    weights[0] *= 0.5 * np.sqrt(widths[0] / (rows.X.var(axis=0).sum() or 1.0))
    weights[0][:, -1] -= weights[0][:, :-1] @ rows.X.mean(axis=0)
    weights[-1] *= 0.1
    if rows.task != "regression":
        shares = rows.targets().mean(axis=0).clip(1e-4, 1 - 1e-4)
        weights[-1][:, -1] = np.log(shares / (1 - shares) if len(shares) == 1 else shares)
    return weights


def _batches(
    n_rows: int, members: int, batch: int, random: np.random.Generator, device: torch.device
) -> Iterator[Tensor]:
    """Each member's next rows, end to end, in shuffled epochs."""
    while True:
        order = random.permuted(np.tile(np.arange(n_rows), (members, 1)), axis=1)
        whole = order[:, : n_rows // batch * batch].reshape(members, -1, batch).swapaxes(0, 1)
        yield from torch.from_numpy(whole.reshape(-1, members * batch)).to(device)


def _without_dropout(weights: list[Matrix], dropout: float) -> list[Matrix]:
    """With every unit present, each must count for the share of the steps that it took part in."""
    for matrix in weights[1:]:
        matrix[:, :-1] *= 1 - dropout
    return weights
