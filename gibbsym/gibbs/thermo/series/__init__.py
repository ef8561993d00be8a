"""The high-temperature series of ln Z, by a linked-cluster expansion with exact coefficients.

Start with `expansion.py`, which runs these steps and subtracts the weights of subclusters.

- `local_terms.py` writes the Hamiltonian as a constant plus traceless local terms.
- `clusters.py` enumerates the connected clusters of sites that contribute to the wanted order.
- `graphs.py` relabels each as a graph, so that isomorphic clusters are computed once.
- `traces.py` computes the series of ln Z on each graph, in integer arithmetic.
"""
