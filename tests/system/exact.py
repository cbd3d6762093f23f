"""H and S² by the Slater–Condon rules, and their spectra by dense diagonalisation.

This shares no code or method with sigmaq, and uses no start vector.
"""

import numpy as np
from models import full_space
from scipy import linalg, sparse
from scipy.sparse import csgraph


def _near_pairs(determinants):
    """The pairs i > j that differ by one or two electrons."""
    flat = determinants.reshape(len(determinants), -1).astype(np.float32)
    rows, columns = [], []
    for first in range(0, len(flat), 512):
        i, j = np.nonzero(flat[first : first + 512] @ flat[: first + 512].T >= flat[0].sum() - 2)
        rows.append(i[i + first > j] + first)
        columns.append(j[i + first > j])
    return np.concatenate(rows), np.concatenate(columns)


def _diagonal(h, eri, occupied):
    a, b = occupied[:, 0].astype(float), occupied[:, 1].astype(float)
    total = ((a @ np.einsum("ppqq->pq", eri[0][1])) * b).sum(axis=1)
    for spin, n in enumerate((a, b)):
        pair = np.einsum("ppqq->pq", eri[spin][spin]) - np.einsum("pqqp->pq", eri[spin][spin])
        total += n @ np.diag(h[spin]) + ((n @ pair) * n).sum(axis=1) / 2
    return total


def operator(determinants, h, eri_aa, eri_ab, eri_bb):
    """Σ h a†a + ½ Σ (pq|rs) a†a†aa as a sparse matrix; `h` is the pair (alpha, beta)."""
    eri = [[eri_aa, eri_ab], [eri_ab.transpose(2, 3, 0, 1), eri_bb]]
    rows, columns = _near_pairs(determinants)
    below = (np.cumsum(determinants, axis=2) - determinants).astype(np.int16)
    gained = determinants[rows] & ~determinants[columns]
    lost = determinants[columns] & ~determinants[rows]
    degree = gained.sum(axis=2)

    def moves(chosen, spin, count):
        """The orbitals filled and emptied, each in rising order, and the phase."""
        new, old = (np.nonzero(side[chosen, spin])[1].reshape(-1, count).T for side in (gained, lost))
        passed = (below[rows[chosen], spin, new] + below[columns[chosen], spin, old]).sum(axis=0)
        return new, old, 1 - 2 * (passed % 2)

    values = np.zeros(len(rows))
    for spin, other in ((0, 1), (1, 0)):
        same = eri[spin][spin]
        chosen = (degree[:, spin] == 1) & (degree[:, other] == 0)
        (p,), (q,), phase = moves(chosen, spin, 1)
        occupied = determinants[columns[chosen]]
        field = (np.einsum("pqkk->pqk", same) - np.einsum("pkkq->pqk", same))[p, q] * occupied[:, spin]
        field = field + np.einsum("pqkk->pqk", eri[spin][other])[p, q] * occupied[:, other]
        values[chosen] = phase * (h[spin][p, q] + field.sum(axis=1))
        chosen = degree[:, spin] == 2
        (p, r), (q, s), phase = moves(chosen, spin, 2)
        values[chosen] = phase * (same[p, q, r, s] - same[p, s, r, q])
    chosen = (degree == 1).all(axis=1)
    (p,), (q,), alpha_phase = moves(chosen, 0, 1)
    (r,), (s,), beta_phase = moves(chosen, 1, 1)
    values[chosen] = alpha_phase * beta_phase * eri_ab[p, q, r, s]

    lower = sparse.csr_matrix((values, (rows, columns)), shape=(len(determinants),) * 2)
    return lower + lower.T + sparse.diags(_diagonal(h, eri, determinants))


def hamiltonian(model, determinants):
    electronic = operator(determinants, (model.h, model.h), model.eri, model.eri, model.eri)
    return (electronic + model.core * sparse.identity(len(determinants))).tocsr()


def spin_squared(determinants):
    """S² = Sz(Sz + 1) + N_β − Σ E^α_pq E^β_qp."""
    one = np.eye(determinants.shape[2])
    swap = -np.einsum("ps,qr->pqrs", one, one)
    alpha, beta = determinants[0].sum(axis=1)
    sz = (alpha - beta) / 2
    flips = operator(determinants, (0 * one, one), 0 * swap, swap, 0 * swap)
    return (flips + sz * (sz + 1) * sparse.identity(len(determinants))).tocsr()


def _blocks(matrix):
    """The index sets and dense blocks that no element above rounding error connects."""
    count, labels = csgraph.connected_components(abs(matrix) > 1e-13, directed=False)
    order = np.argsort(labels, kind="stable")
    matrix = matrix.tocsr()[order][:, order]
    edges = np.searchsorted(labels[order], np.arange(count + 1))
    for first, last in zip(edges[:-1], edges[1:], strict=True):
        yield order[first:last], matrix[first:last, first:last].toarray()


def lowest(matrix, roots):
    found = [
        linalg.eigvalsh(block, subset_by_index=(0, min(roots, len(block)) - 1))
        for _, block in _blocks(matrix)
    ]
    return np.sort(np.concatenate(found))[:roots]


def spin_spectra(model, determinants, roots):
    """The lowest energies of each multiplicity, in a space that holds all its spin partners."""
    members, squares, vectors = zip(
        *((indices, *np.linalg.eigh(block)) for indices, block in _blocks(spin_squared(determinants))),
        strict=True,
    )
    blocks = sparse.block_diag([sparse.coo_matrix(each) for each in vectors], format="csr")
    basis = blocks[np.argsort(np.concatenate(members))].tocsc()
    multiplicities = np.sqrt(1 + 4 * np.concatenate(squares))
    assert np.allclose(multiplicities, multiplicities.round()), "the list lacks spin partners"
    h = hamiltonian(model, determinants)
    spectra = {}
    for multiplicity in np.unique(multiplicities.round()):
        pure = basis[:, multiplicities.round() == multiplicity]
        spectra[int(multiplicity)] = lowest(pure.T @ h @ pure, roots)
    return spectra


def exact_energies(model, determinants=None, roots=1):
    """The lowest energies of any spin; in the full space unless a list is given."""
    return lowest(hamiltonian(model, full_space(model) if determinants is None else determinants), roots)
