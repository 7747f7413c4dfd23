"""Trains many small networks in one torch loop.

The networks that train together are the members of a stack. Activations are (members, units,
rows of the batch) and weights (members, outputs, inputs), so a layer is one batched product.
Widths are padded with units whose weights and gradients stay zero, and the last unit of every
input is the constant 1, so that the last column of the weights is the bias. A member has its own
rows, random numbers and optimiser state, and nothing is summed across members.
"""
