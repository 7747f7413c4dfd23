import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numba
import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from missfit import MissfitError
from missfit.impute import DAEImputer, FitJob, GAINImputer
from missfit.lanes import load, store
from missfit.networks import dae, gain, single
from missfit.networks.batches import Batches, draw
from missfit.networks.members import stacks
from missfit.networks.tiles import TILE, tanh

OBJECTIVES = ["masked", "published"]
VARIED = {DAEImputer: ("dropout", [0.25, 0.4, 0.5]), GAINImputer: ("alpha", [0.1, 1, 10])}


def short(cls, **settings):
    return cls(**{"max_steps" if cls is DAEImputer else "steps": 20}, device="cpu", **settings)


def members_of(jobs):
    return [job.imputer._member(job) for job in jobs]


def three_jobs(cls, objective, mixed):
    """They differ in rows, seed and setting; the second lacks a level and the third a column."""
    tables = [mixed(n_rows, n_numbers=6, seed=n_rows)[:2] for n_rows in (150, 40, 97)]
    tables[1][0][tables[1][0][:, -1] == 3, -1] = 0
    tables[2][0][:, -2] = (
        np.nan if objective == "masked" or cls is DAEImputer else tables[2][0][:, -2]
    )
    name, values = VARIED[cls]
    own = {"theta": 4} if cls is DAEImputer else {}
    return [
        FitJob(short(cls, objective=objective, random_state=seed, **own, **{name: value}), *table)
        for seed, (value, table) in enumerate(zip(values, tables, strict=True))
    ]


def assert_same_weights(one, other, atol=0.0):
    for mine, theirs in zip(one, other, strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=0, atol=atol)


def train_recording(module, member, monkeypatch):
    """Train in float64; also give the first weights and each step's planes as (rows, features)."""
    initial, steps = [], []
    initial_weights, next_batch = module.initial_weights, module.next_batch

    def record_weights(*args):
        matrices = initial_weights(*args)
        initial.append([torch.tensor(matrix, requires_grad=True) for matrix in matrices])
        return matrices

    def record_batch(*args):
        next_batch(*args)
        steps.append(args[-1][0].reshape(len(module.PLANES), -1, 64).copy())

    monkeypatch.setattr(module, "initial_weights", record_weights)
    monkeypatch.setattr(module, "next_batch", record_batch)
    monkeypatch.setattr(single, "suits", lambda member: False)
    monkeypatch.setattr(module, "train_stack", partial(module.train_stack, dtype=np.float64))
    (filler,) = module.train([member])
    initial = [[w.detach().clone().requires_grad_() for w in weights] for weights in initial]
    return filler, initial, torch.tensor(np.array(steps)[:, :, : member.embedding.width]).mT


def forward(weights, activations, values):
    for matrix, name in zip(weights, activations, strict=True):
        values = values @ matrix[:, :-1].T + matrix[:, -1]
        values = values if name == "linear" else getattr(torch, name)(values)
    return values


def descend(optimizer, loss, rate):
    optimizer.param_groups[0]["lr"] = rate
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_dae_equals_autograd_and_torch_optim(objective, mixed, monkeypatch):
    imputer = short(DAEImputer, objective=objective, dropout=0.25, learning_rate=0.01)
    (member,) = members_of([FitJob(imputer, *mixed()[:2])])
    filler, (weights,), steps = train_recording(dae, member, monkeypatch)
    masked = objective == "masked"
    optimizer = torch.optim.SGD(weights, momentum=0.99, nesterov=True)
    optimizer = torch.optim.Adam(weights) if masked else optimizer
    for step, (inputs, target, _) in enumerate(steps):
        observed, shown = (target != 0).double(), (inputs != 0).double()
        torch.testing.assert_close(inputs, shown * target / 0.75)
        error = (forward(weights, dae.ACTIVATIONS, inputs) - target) ** 2
        loss = (error * (observed - 0.8 * shown) if masked else error).mean()
        descend(optimizer, loss, 0.01 * (1 - masked * step / 20))
    assert_same_weights(filler.weights, [w.detach() for w in weights], 1e-9)
    assert (steps[:, 0] != 0).sum() / (steps[:, 1] != 0).sum() == pytest.approx(0.75, abs=0.02)
    expected = forward(weights, dae.ACTIVATIONS, inputs).detach()
    np.testing.assert_allclose(filler.estimate(inputs.numpy()), expected, atol=1e-8)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_gain_equals_autograd_and_torch_optim(objective, mixed, monkeypatch):
    imputer = short(GAINImputer, objective=objective, alpha=3, hint_rate=0.5, learning_rate=0.01)
    (member,) = members_of([FitJob(imputer, *mixed()[:2])])
    filler, networks, steps = train_recording(gain, member, monkeypatch)
    masked, width = objective == "masked", member.embedding.width
    for weights in networks:  # without the padding between the two planes
        weights[0] = weights[0].detach()[:, np.r_[:width, -width - 1 : 0]].requires_grad_()
    generator, discriminator = networks
    deceiving, judging = map(torch.optim.Adam, networks)
    hidden_layers = ("relu", "relu")
    for step, (noisy, shown, _, hint, _, target, weight) in enumerate(steps):
        rate, observed = 0.01 * (1 - masked * step / 20), (weight > 0).double()
        inputs = torch.hstack([noisy, shown])
        fills = forward(generator, (*hidden_layers, "linear" if masked else "sigmoid"), inputs)
        completed = torch.hstack([shown * target + (1 - shown) * fills, hint])
        logits = forward(discriminator, (*hidden_layers, "linear"), completed.detach())
        descend(judging, binary_cross_entropy_with_logits(logits, shown, reduction="sum"), rate)
        belief = forward(discriminator, (*hidden_layers, "sigmoid"), completed)
        error = (observed * (fills - target) ** 2).sum() / observed.mean()
        descend(deceiving, 3 * error - ((1 - shown) * belief.log()).sum(), rate)
    assert_same_weights(filler.weights, [w.detach() for w in generator], 1e-7)
    noisy, shown, _, hint, _, target, weight = steps.unbind(1)
    assert hint.sum() / shown.sum() == pytest.approx(0.5, abs=0.02)
    assert shown.sum() / (weight > 0).sum() == pytest.approx(0.7 if masked else 1, abs=0.02)
    assert noisy[shown == 0].mean() == pytest.approx(0.005, abs=3e-4)
    assert torch.equal(noisy[shown == 1], target[shown == 1])


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(("cls", "module"), [(DAEImputer, dae), (GAINImputer, gain)])
def test_stacked_network_equals_itself_alone(cls, module, objective, mixed):
    members = members_of(three_jobs(cls, objective, mixed))
    assert len({member.shape for member in members}) == 1
    for member, stacked in zip(members, module.train_stack(members, np.float64), strict=True):
        assert_same_weights(stacked, module.train_stack([member], np.float64)[0], 1e-6)


@pytest.mark.parametrize("n_numbers", [2, 3, 4, 5, 30])  # every amount of padding
@pytest.mark.parametrize(("cls", "module"), [(DAEImputer, dae), (GAINImputer, gain)])
def test_compiled_network_equals_the_torch_loop(cls, module, n_numbers, mixed, monkeypatch):
    monkeypatch.setattr(single, "STEPS_A_REPORT", 7)
    imputer = short(cls, objective="published", learning_rate=0.01)
    (member,) = members_of([FitJob(imputer, *mixed(150, n_numbers)[:2])])
    assert single.suits(member)
    (expected,) = module.train_stack([member], np.float64)
    assert_same_weights(module.train_compiled(member), expected, 1e-5)


def test_another_batch_size_or_objective_trains_in_torch(mixed):
    imputers = [short(DAEImputer, objective="published", batch_size=32), short(DAEImputer)]
    members = members_of([FitJob(imputer, *mixed()[:2]) for imputer in imputers])
    assert not any(map(single.suits, members))


def test_vectorised_tanh_equals_numpys():
    @numba.njit
    def apply(values):
        for at in range(0, len(values), TILE):
            store(values, at, tanh(load(values, at, TILE)))

    values = np.r_[np.linspace(-12, 12, 100 * TILE - 3), -np.inf, 1e30, np.nan].astype(np.float32)
    expected = np.tanh(values.astype(np.float64))
    apply(values)
    np.testing.assert_allclose(values, expected, rtol=0, atol=4e-7)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("cls", VARIED)
def test_another_members_data_changes_nothing(cls, objective, mixed):
    jobs = three_jobs(cls, objective, mixed)
    before = cls.fit_fillers(jobs)
    X, levels, _ = mixed(300, n_numbers=6, seed=5)
    jobs[1] = FitJob(jobs[1].imputer, X, levels)
    after = cls.fit_fillers(jobs)
    assert_same_weights(before[0].weights, after[0].weights)
    assert_same_weights(before[2].weights, after[2].weights)
    assert not np.array_equal(before[1].weights[-1], after[1].weights[-1])


def test_stacks_hold_every_member_once_and_one_shape_each(mixed):
    tables = [mixed(n_rows, n_numbers)[:2] for n_rows, n_numbers in ((60, 5), (70, 5), (60, 60))]
    members = dict(enumerate(members_of([FitJob(DAEImputer(), *t) for t in tables * 20])))
    found = list(stacks(members))
    assert sorted(key for stack in found for key in stack) == list(members)
    for stack in found:
        assert len({members[key].shape for key in stack}) == 1
        assert 1 < len(stack) <= members[stack[0]].most_in_stack


def test_every_epoch_visits_every_row_once_in_a_new_order():
    X = np.arange(96.0)[:, None]
    (member,) = members_of([FitJob(DAEImputer(), X, np.zeros(1, int))])
    batches = Batches([member], [np.random.default_rng(0)], 1, np.float32)
    values, seen = batches.host[0, 0], []
    for step in range(3):
        draw(batches.rows, 0, step, values, np.empty(len(values), np.uint32))
        seen += member.embedding.decode(values[:64, None]).round().ravel().tolist()
    assert sorted(seen[:96]) == sorted(seen[96:]) == list(range(96))
    assert seen[:96] != seen[96:]


@pytest.mark.parametrize("cls", VARIED)
def test_training_leaves_global_state_and_is_safe_in_threads(cls, mixed):
    def state():
        return (
            torch.get_rng_state().tolist(),
            np.random.get_state()[1:3][1],  # noqa: NPY002
            torch.get_num_threads(),
            torch.is_grad_enabled(),
            math.ulp(0.0) * 2,
        )

    jobs, before = three_jobs(cls, "masked", mixed), state()
    expected = cls.fit_fillers(jobs)
    cls.fit_fillers([FitJob(short(cls, random_state=None), jobs[0].X, jobs[0].levels)])
    with ThreadPoolExecutor(2) as pool:
        for fillers in pool.map(cls.fit_fillers, [jobs] * 4):
            for filler, alone in zip(fillers, expected, strict=True):
                assert_same_weights(filler.weights, alone.weights)
    assert state() == before


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_diverged_member_fails_alone(mixed):
    X, levels, _ = mixed()
    rates = (1e6, 0.01)
    jobs = [
        FitJob(short(DAEImputer, objective="published", learning_rate=r), X, levels) for r in rates
    ]
    diverged, sound = DAEImputer.fit_fillers(jobs)
    assert np.isfinite(sound.fill(X)).all()
    with pytest.raises(MissfitError, match="diverged"):
        diverged.fill(X)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_missing_gpu_is_named():
    with pytest.raises(MissfitError, match="no CUDA device"):
        GAINImputer(device="cuda").fit([[1.0], [2.0]])
