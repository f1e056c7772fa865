"""The engines, which whiten data: they apply the inverse Cholesky factor W of a kernel matrix, exact or sparse.

`base` defines their interface and notation, and `choice` picks one for each size. docs/architecture.md explains the
terms that they share, such as sequence order, series and the precision ladder.
"""
