"""Pure functions on prediction matrices: metrics, BBC-CV, ensemble weights, the verdict."""
