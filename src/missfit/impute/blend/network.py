"""Trains the network to recover hidden cells. It is small, so numpy is quicker than torch."""

import numpy as np

from missfit.arrays import Integers, Mask, Matrix
from missfit.kernels import compiled
from missfit.long_work import check_deadline
from missfit.model.blend_members import Network, NormalScores, Singles, Slots

MOST_SLOTS = 32
WIDTH, DEPTH = 128, 3
BATCH_ROWS = 128
RATE, FURTHER_RATE = 0.006, 0.002
WARM_UP_STEPS = 30
WEIGHT_DECAY = 0.1
HIDDEN_SHARE = 0.2
REAL_ROWS = 48  # of a batch lose what some real row lacks, as gaps often come together
LARGEST_ERROR = 4.0  # in deviations; one wild value would otherwise undo many steps
f32 = np.float32


def fit_network(
    ranked: Matrix,
    sizes: Integers,
    normal: NormalScores,
    wanted: Mask,
    n_steps: int,
    random: np.random.Generator,
    earlier: Network | None,
) -> Network:
    """Minimise squared error for numbers and log loss for categories, of the `wanted` columns."""
    slots = Slots.of(sizes, MOST_SLOTS)
    inputs, source = Network.inputs(slots, normal, ranked.astype(f32))
    targets = slots.spread(ranked).astype(f32)
    known = ~np.isnan(targets)
    targets[~known] = 0
    start = earlier or _untrained(slots, normal, inputs.shape[1], targets, random)
    parameters, network = _on_one_buffer(start)
    gradient, slopes = _on_one_buffer(start)
    momentum, energy = np.zeros((2, len(parameters)), f32)
    chance = wanted * max(HIDDEN_SHARE, 1 / wanted.sum())
    gaps = np.isnan(ranked) & wanted
    patterns = gaps[gaps.any(axis=1)]
    for step in range(n_steps):
        check_deadline()
        rows = random.integers(len(ranked), size=BATCH_ROWS)
        hidden = random.random((BATCH_ROWS, len(sizes))) < chance
        if len(patterns):
            hidden[:REAL_ROWS] = patterns[random.integers(len(patterns), size=REAL_ROWS)]
        outputs, read, added = network.forward(inputs[rows] * (~hidden).take(source, axis=1))
        errors = (outputs - targets[rows]).clip(-LARGEST_ERROR, LARGEST_ERROR)
        errors *= hidden.take(slots.column, axis=1) & known[rows]
        backpropagate(network, errors, read, added, slopes)
        rate = FURTHER_RATE if earlier else RATE
        rate *= min((step + 1) / WARM_UP_STEPS, 1 - step / n_steps)
        _adam(parameters, gradient, momentum, energy, f32(rate), f32(1 / (1 - 0.99 ** (step + 1))))
    return network


def backpropagate(
    network: Network, errors: Matrix, read: list[Matrix], added: list[Matrix], slopes: Network
) -> None:
    """Write into `slopes` the gradient of a loss whose gradient at the output is `errors`."""
    np.matmul(read[-1].T, errors, out=slopes.weights[-2])
    np.matmul(read[0].T, errors, out=slopes.weights[-1])
    errors.sum(axis=0, out=slopes.biases[-1])
    upstream = errors @ network.weights[-2].T
    for layer in reversed(range(len(added))):
        local = upstream * (added[layer] > 0)
        np.matmul(read[layer].T, local, out=slopes.weights[layer])
        local.sum(axis=0, out=slopes.biases[layer])
        if layer:
            upstream += local @ network.weights[layer].T


def _untrained(
    slots: Slots, normal: NormalScores, n_inputs: int, targets: Matrix, random: np.random.Generator
) -> Network:
    """A network that gives every row the mean, and the levels' shares."""
    hidden = [random.normal(0, n_inputs**-0.5, (n_inputs, WIDTH))]
    hidden += [random.normal(0, WIDTH**-0.5 / 2, (WIDTH, WIDTH)) for _ in range(DEPTH - 1)]
    outputs = [np.zeros((size, targets.shape[1])) for size in (WIDTH, n_inputs)]
    shares = np.log(np.where(slots.is_number, 1, targets.mean(axis=0) + 1 / len(targets)))
    weights, biases = [*hidden, *outputs], [*np.zeros((DEPTH, WIDTH)), shares]
    return Network(slots, normal, *(tuple(a.astype(f32) for a in x) for x in (weights, biases)))


def _on_one_buffer(network: Network) -> tuple[Singles, Network]:
    """A copy whose arrays are views of one vector, which the optimiser updates in one call."""
    arrays = (*network.weights, *network.biases)
    buffer = np.concatenate([array.ravel() for array in arrays])
    pieces = np.split(buffer, np.cumsum([array.size for array in arrays[:-1]]))
    views = tuple(piece.reshape(array.shape) for piece, array in zip(pieces, arrays, strict=True))
    n_weights = len(network.weights)
    return buffer, Network(network.slots, network.normal, views[:n_weights], views[n_weights:])


@compiled(error_model="numpy")
def _adam(
    parameters: Singles,
    gradient: Singles,
    momentum: Singles,
    energy: Singles,
    rate: np.float32,
    correction: np.float32,
) -> None:
    for i in range(len(parameters)):
        # The tiny terms keep an idle weight's averages from becoming subnormal, which is slow.
        momentum[i] = f32(0.9) * momentum[i] + f32(0.1) * gradient[i] + f32(1e-20)
        energy[i] = f32(0.99) * energy[i] + f32(0.01) * gradient[i] * gradient[i] + f32(1e-20)
        step = momentum[i] / (np.sqrt(energy[i] * correction) + f32(1e-7))
        parameters[i] -= rate * (step + f32(WEIGHT_DECAY) * parameters[i])
