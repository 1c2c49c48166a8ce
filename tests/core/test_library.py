"""What a researcher calls, with no server."""

import inspect
import shutil

import numpy as np
import pytest
from pydantic import BaseModel

import cogradar
import cogradar_models
from antennas import patch_ring
from cogradar import ConfigError, ModelError, ModelStore, Radar, ScanError
from cogradar.physics.bounds import stochastic_crb
from scenes import BEAM, UCA, ULA, line, one_source_bound_deg, ring, run, samples, wave

ENDS = [0, 1, 2, 9, 10, 11]


def test_a_function_chooses_and_sees_the_problem(rng):
    seen = []

    def mine(problem):
        seen.append(problem)
        return [[0, 2, 4, 6, 8, 10], ENDS[::-1]]

    scan = samples(rng, line(), [(70, 20)])
    command = Radar(ULA, selector=mine).step(scan).next
    assert (command.elements, command.selector) == (ENDS, "mine")
    (problem,) = seen
    (source,) = problem.sources
    assert (problem.size, problem.available, source.role) == (6, list(range(12)), "target")
    assert source[:3] == pytest.approx((70, 0, 20), abs=0.7)
    np.testing.assert_allclose(problem.positions, line())
    measured = scan @ scan.conj().T
    np.testing.assert_allclose(problem.covariance, measured / measured.trace() * 12, atol=1e-6)
    bound = one_source_bound_deg(line()[ENDS], source.azimuth_deg, source.snr_db, 1)
    assert problem.score(ENDS) == pytest.approx(20 * np.log10(np.radians(bound)), abs=1e-3)
    assert problem.score([ENDS, range(6)]).argmin() == 0


@pytest.mark.parametrize(("verify", "kept"), [(True, False), (False, True)])
def test_a_poor_choice_faces_the_check(rng, verify, kept):
    radar = Radar(ULA | {"verify": verify}, selector=lambda problem: range(6))
    command = radar.step(samples(rng, line(), [(70, 20)])).next
    assert (command.elements == list(range(6))) == kept == (command.selector == "lambda")


def test_an_assigned_function_is_used(rng):
    radar = Radar(ULA | {"verify": False})
    run(radar, rng, line(), [[(70, 20)]] * 3)
    radar.selector = lambda problem: {1, 3, 5, 7, 9, 11}
    assert radar.step(samples(rng, line(), [(70, 20)])).next.elements == [1, 3, 5, 7, 9, 11]
    with pytest.raises(ModelError, match="goes in the config"):
        radar.selector = "greedy"


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "no list of element numbers"),
        ([0.5] * 6, "no list of element numbers"),
        ([0, 1, 2], "3 elements, not 6"),
        ([0, 1, 2, 3, 4, 12], "element 12"),
        ([0, 1, 2, 3, 4, 4], "twice"),
        ([[0, 1], [2]], "different sizes"),
        ([0, 1, 2, 3, 4, 5], "switch cannot run"),
    ],
)
def test_a_bad_answer_names_its_cause(rng, answer, message):
    radar = Radar(ULA | {"switch": {"never_on": [5]}}, selector=lambda problem: answer)
    with pytest.raises(ModelError, match=message):
        radar.step(samples(rng, line(), [(70, 20)]))


def test_spectrum_and_pattern_are_those_of_numpy(rng):
    radar, azimuths = Radar(BEAM), [20, 60, 90, 130.5]
    for ask in (radar.spectrum_db, radar.pattern_db):
        with pytest.raises(ScanError, match="there is no"):
            ask(azimuths)
    scan = samples(rng, line(), [(90, 10), (60, 25)], snapshots=2000)
    weights = radar.step(scan).complex_weights
    vectors = np.array([wave(line(), each) for each in azimuths])
    beams = (np.abs(vectors.conj() @ scan / 12) ** 2).mean(axis=1)
    np.testing.assert_allclose(radar.spectrum_db(azimuths), 10 * np.log10(beams), atol=0.1)
    gains = 20 * np.log10(np.abs(vectors @ weights.conj()))
    np.testing.assert_allclose(radar.pattern_db(np.array(azimuths)), gains, atol=1e-6)
    assert radar.spectrum_db(np.zeros((3, 1)), [0, 10]).shape == (3, 2)


def test_the_bound_in_degrees_broadcasts():
    radar = Radar(ULA)
    one = radar.crb_deg(azimuth_deg=70, snr_db=10, snapshots=100, elements=ENDS)
    assert one == pytest.approx(one_source_bound_deg(line()[ENDS], 70, 10), rel=1e-6)
    expected = [[one_source_bound_deg(line(), az, snr, 50) for snr in (0, 20)] for az in (40, 45)]
    np.testing.assert_allclose(radar.crb_deg([[40], [45]], [0, 20], 50), expected, rtol=1e-6)
    pair = stochastic_crb(line(), np.radians([[40, 0], [45, 0]]), [1, 100], 50)[:, 0]
    found = radar.crb_deg([40, 45], [0, 20], 50, together=True)
    np.testing.assert_allclose(found, np.degrees(pair**0.5))
    for keys in ({"elements": [0, 0]}, {"elements": [3, 12]}, {"angle": "elevation"}):
        with pytest.raises(ConfigError, match=next(iter(keys))):
            radar.crb_deg(70, 10, 100, **keys)


def test_both_angles_have_a_bound():
    radar = Radar(UCA | {"field_of_view": {"elevation_deg": [0, 90]}})
    level = one_source_bound_deg(ring(), 30, 10)
    for angle, factor in [
        ("azimuth", np.cos(np.radians(20))),
        ("elevation", np.sin(np.radians(20))),
    ]:
        found = radar.crb_deg(30, 10, 100, elevation_deg=20, angle=angle)
        assert found == pytest.approx(level / factor, rel=1e-6)


def test_degrees_do_not_pass_for_radians():
    with pytest.raises(ConfigError, match="radians"):
        stochastic_crb(line(), [[70, 0]], [10], 100)
    with pytest.warns(UserWarning, match="look like degrees"):
        stochastic_crb(line(), [[5, 0]], [10], 100)


@pytest.fixture
def own_model(tmp_path):
    for suffix in (".onnx", ".json"):
        shutil.copy(cogradar_models.FOLDER / f"uca20-k6-cnn{suffix}", tmp_path / f"mine{suffix}")
    return ModelStore([tmp_path])


@pytest.mark.parametrize(("carrier_hz", "used"), [(9.41e9, True), (10.5e9, False)])
def test_auto_keeps_a_model_for_a_near_carrier_or_says_why_not(rng, own_model, carrier_hz, used):
    sizes = {"spacing_m": 299_792_458 / 9.4e9 / 2, "carrier_hz": carrier_hz}
    radar = Radar(UCA | {"array": UCA["array"] | sizes}, own_model)
    warnings = radar.step(samples(rng, ring() * carrier_hz / 9.4e9, [(70, 20)])).warnings
    assert (radar.selector.name == "mine") == used
    assert any("mine" in each and "differ by 11.7%" in each for each in warnings) != used


def test_a_classifier_of_isotropic_elements_does_not_serve_patches(own_model):
    with pytest.raises(ModelError, match="other patterns"):
        Radar(patch_ring(20)[0] | {"selector": "mine"}, own_model)


@pytest.mark.parametrize("name", cogradar.__all__)
def test_help_explains_each_public_name_and_its_fields(name):
    public = getattr(cogradar, name)
    assert public.__doc__
    if inspect.isclass(public) and issubclass(public, BaseModel):
        assert [key for key in public.model_fields if f"{key}:" not in public.__doc__] == []
        assert [key for key, field in public.model_fields.items() if not field.description] == []
