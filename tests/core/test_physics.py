import numpy as np
import pytest

from cogradar import Radar, RadarConfig
from cogradar.beamforming.mvdr import mvdr_weights
from cogradar.physics.bounds import stochastic_crb
from cogradar.physics.manifold import steering
from cogradar.physics.sphere import arcs_to, moved, separation
from scenes import custom, interference, line, noise, one_source_bound_deg, ring, samples, wave


def positions_of(**array):
    config = {"array": array, "subarray_size": 2, "task": {"kind": "doa"}}
    return RadarConfig.parse(config).array.positions()


def test_arrays_follow_the_conventions():
    np.testing.assert_allclose(positions_of(kind="ula", elements=12), line())
    np.testing.assert_allclose(positions_of(kind="uca", elements=20), ring(), atol=1e-12)
    grid = positions_of(kind="ura", rows=2, columns=3)
    assert grid[[1, 3]].tolist() == [[0.5, 0, 0], [0, 0.5, 0]]
    metres = positions_of(kind="custom", positions_m=[[0, 0], [0.15, 0]], carrier_hz=999_308_193.3)
    np.testing.assert_allclose(metres, line(2), atol=1e-9)


def test_a_random_array_is_a_seeded_jitter_of_its_grid():
    first, again, other = (positions_of(kind="rda", elements=49, seed=s) for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()
    assert 0.08 < np.abs(first - positions_of(kind="ura", elements=49)).max() <= 0.1


def test_the_element_nearer_the_source_leads_in_phase():
    quarter_wave = steering(line(2, 0.25), np.radians([[0.0, 0.0], [90, 0], [180, 0], [0, 90]]))
    np.testing.assert_allclose(quarter_wave[1], [1j, 1, -1j, 1], atol=1e-12)


@pytest.mark.parametrize("snr_db", [-10, 0, 30])
def test_the_bound_for_one_source_has_its_closed_form(snr_db):
    snr = np.array([10 ** (snr_db / 10)])
    bound = stochastic_crb(line(), np.radians([[50.0, 0]]), snr, 100)
    assert np.degrees(bound[0, 0] ** 0.5) == pytest.approx(one_source_bound_deg(line(), 50, snr_db))


def test_the_bound_for_two_sources_in_2d_inverts_the_whole_fisher_matrix(rng):
    positions = rng.uniform(0, 2, (7, 3))

    def covariance(x):
        vectors = np.column_stack([wave(positions, *np.degrees(pair)) for pair in (x[:2], x[2:4])])
        powers = np.array([[x[4], x[6] + 1j * x[7]], [x[6] - 1j * x[7], x[5]]])
        return vectors @ powers @ vectors.conj().T + x[8] * np.eye(7)

    truth = np.array([0.3, 0.5, 0.9, 0.2, 0.5, 10, 0, 0, 1])
    slopes = [(covariance(truth + h) - covariance(truth - h)) / 2e-6 for h in 1e-6 * np.eye(9)]
    whitened = np.linalg.solve(covariance(truth), slopes)
    fisher = 50 * np.einsum("aij,bji->ab", whitened, whitened).real  # Slepian-Bangs.
    bound = stochastic_crb(positions, truth[:4].reshape(2, 2), truth[4:6], 50, angles=2)
    np.testing.assert_allclose(bound.ravel(), np.linalg.inv(fisher).diagonal()[:4], rtol=1e-5)


def test_mvdr_solves_the_constrained_minimum():
    look, disturbance = wave(line(), 90), interference(line(), [(40, 30), (120, 10)])
    lagrange = np.block([[disturbance, look[:, None]], [look.conj(), 0]])
    expected = np.linalg.solve(lagrange, np.eye(13)[-1])[:-1]
    vectors = np.array([1000**0.5 * wave(line(), 40), 10**0.5 * wave(line(), 120), look])
    output = mvdr_weights(vectors, weights := np.empty(12, complex))
    np.testing.assert_allclose(weights, expected, atol=1e-10)
    assert output == pytest.approx((expected.conj() @ disturbance @ expected).real)


def test_the_compiled_covariance_matches_numpys(rng):
    data = noise(rng, 5, 33) + 2
    for remove_dc, expected in [(False, data @ data.conj().T), (True, np.cov(data))]:
        (radar := Radar(custom(line(5), 2, remove_dc=remove_dc))).step(data)
        found = radar.scene.covariance
        np.testing.assert_allclose(found / found.trace(), expected / expected.trace(), atol=1e-12)


def test_arcs_lead_back_to_the_same_direction(rng):
    for start, end in rng.uniform([-3, -1.57], [3, 1.57], (50, 2, 2)):
        arcs = arcs_to(start, end)
        assert np.hypot(*arcs) == pytest.approx(separation(start, end))
        assert separation(moved(start, *arcs), end) < 1e-9


@pytest.mark.parametrize(("elements", "snapshots"), [(2, 9), (6, 100), (40, 20), (90, 30), (70, 3)])
def test_signal_eigenvectors_are_those_of_numpy(rng, elements, snapshots):
    iq = samples(rng, line(elements), [(50, 20), (110, 10)][: elements - 1], snapshots)
    (radar := Radar(custom(line(elements), 2))).step(iq)
    fit = radar.scene.best_fit()
    vectors, floor = fit.vectors, radar.scene.summary.noise * (snapshots >= 6)
    values, axes = np.linalg.eigh(iq @ iq.conj().T / np.vdot(iq, iq).real * elements)
    assert len(vectors) == (snapshots if snapshots < 6 else min(elements - 1, 2))
    np.testing.assert_allclose(
        np.abs(vectors.conj() @ axes[:, ::-1]), np.eye(len(vectors), elements), atol=1e-6
    )
    np.testing.assert_allclose(fit.signal_powers + floor, values[::-1][: len(vectors)], rtol=1e-6)
