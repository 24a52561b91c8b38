"""Training and replay of a library of permutation-equivariant operators."""
