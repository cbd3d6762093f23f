"""The lowest energies of a large space, by Lanczos from random starts. It shares nothing with sigmaq.

A space is every alpha string with every beta string, or those of them that a boolean matrix marks.
"""

import exact
import numpy as np
from scipy import sparse
from scipy.sparse import linalg


def _one_spin(model, strings):
    alone = np.stack([strings, np.zeros_like(strings)], axis=1)
    return exact.operator(alone, (model.h, model.h), model.eri, model.eri, model.eri).tocsr()


def _moves(strings, pairs):
    """a†_p a_q + a†_q a_p for each pair p > q, and a†_p a_p for each pair p = q, one above the other."""
    codes = strings @ (1 << np.arange(strings.shape[1]))
    order = np.argsort(codes)
    blocks = []
    for p, q in pairs:
        (sources,) = np.nonzero(strings[:, p] if p == q else strings[:, p] != strings[:, q])
        moved = codes[sources] ^ (1 << p) ^ (1 << q)
        targets = order[np.searchsorted(codes[order], moved) % len(codes)]
        phases = 1.0 - 2 * (strings[sources, q + 1 : p].sum(axis=1) % 2)
        kept = codes[targets] == moved
        blocks.append(sparse.csr_matrix((phases[kept], (targets[kept], sources[kept])), [len(codes)] * 2))
    return sparse.vstack(blocks, format="csr")


def product(model, alpha, beta):
    """The function that applies H, less the core energy, to a matrix [alpha string, beta string]."""
    same = _one_spin(model, alpha), _one_spin(model, beta)
    coulomb = np.einsum("ppqq->pq", model.eri)
    diagonal = alpha @ coulomb @ beta.T
    p, q = np.tril_indices(model.orbitals)
    moving = model.eri[p, q][:, p, q] * ~np.outer(p == q, p == q)
    (used,) = np.nonzero(moving.any(axis=0))
    moving = moving[np.ix_(used, used)]
    if len(used):
        pairs = list(zip(p[used], q[used], strict=True))
        left, right = _moves(alpha, pairs), _moves(beta, pairs).T.tocsr()

    def apply(x):
        image = same[0] @ x + (same[1] @ x.T).T + diagonal * x
        if len(used):
            fields = (moving @ (left @ x).reshape(len(used), -1)).reshape(len(used), *x.shape)
            image += (right @ fields.transpose(0, 2, 1).reshape(-1, len(x))).T
        return image

    return apply


def lowest(model, alpha, beta, marked=None, roots=1):
    apply = product(model, alpha, beta)
    shape = len(alpha), len(beta)
    places = np.flatnonzero(np.ones(shape, bool) if marked is None else marked)
    rng = np.random.default_rng(0)
    values, vectors = np.zeros(0), np.zeros((len(places), 0))

    def without_found(x):
        whole = np.zeros(shape)
        whole.reshape(-1)[places] = x
        lifts = (values.max(initial=-np.inf) + 1 - values) * (x @ vectors)
        # The offset keeps ARPACK's relative tolerance meaningful at an energy of zero.
        return apply(whole).reshape(-1)[places] + vectors @ lifts + offset * x

    offset = -1000
    matrix = linalg.LinearOperator([len(places)] * 2, without_found, dtype=float)
    # One start sees one state of each level, so more are tried until one finds nothing new.
    for count in [roots] + [1] * 4 * (roots - 1):
        new, states = linalg.eigsh(
            matrix, count, which="SA", v0=rng.normal(size=len(places)), ncv=30, tol=1e-10
        )
        if len(values) and new[0] - offset > np.sort(values)[roots - 1] - 1e-8:
            break
        values, vectors = np.append(values, new - offset), np.hstack([vectors, states])
    return np.sort(values)[:roots] + model.core
