"""The deep engine: the terms of the objective on dyadic lattices that are far too large to visit.

On a fine level only the Matérn kernel's r^(2ν) term matters to a stencil that cancels polynomials. So one
stencil serves every point of every level (`stencils`), and the log-determinant is a count of points times their
variances. The data fit is a sum over the level's cells, and is estimated from weighted samples of them, which are
carried down the dyadic tree (`descent`) so that they follow the function wherever it is rough (`selection`).
"""
