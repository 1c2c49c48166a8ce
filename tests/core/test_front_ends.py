"""One contract: every fault of a receiver, through every kind of scan."""

import copy
import pickle

import numpy as np
import pytest
from pytest import approx

from cogradar import Radar, Scan, ScanError
from cubes import PULSE, Rig, Target
from cubes import line as row
from scenes import custom, line, noise, samples


class Snapshots:
    """A line of 8. Its samples have the receivers on their last axis but one, as a cube's do."""

    def config(self, size=8):
        return custom(line(8), size, refresh={"every": 4})

    def samples(self, rng, azimuths, command=None, snr_db=20):
        data = samples(rng, line(8), [(each, snr_db) for each in azimuths])
        return data[command.elements] if command else data

    def scan(self, data):
        return data


class Covariances(Snapshots):
    def scan(self, data):
        return {"covariance": data @ data.conj().T, "snapshots": data.shape[1]}


class Cubes:
    """Two transmitters and a line of 8. Each target has a range of its own."""

    def __init__(self, ranges_m, **waveform):
        self.rig, self.ranges_m = Rig(row(2, 4.0), row(8), chirps=16, **waveform), ranges_m

    def config(self, size=8):
        return self.rig.config(subarray_size=size, refresh={"every": 4}, scan_period_s=0.05)

    def samples(self, rng, azimuths, command=None, snr_db=30):
        targets = [Target(r, 0, az, snr_db) for r, az in zip(self.ranges_m, azimuths, strict=False)]
        antennas = (command.transmitters, command.elements) if command else ()
        return self.rig.cube(rng, targets, *antennas)

    def scan(self, data):
        return data


FRONT_ENDS = {
    "snapshots": Snapshots(),
    "covariances": Covariances(),
    "chirps": Cubes([10, 25], samples=64),
    "pulses": Cubes([7000, 9000], waveform=PULSE),
}


@pytest.fixture(params=FRONT_ENDS)
def front_end(request):
    return FRONT_ENDS[request.param]


def obey(radar, front_end, rng, azimuths, count):
    return [
        radar.step(front_end.scan(front_end.samples(rng, azimuths, radar.next)))
        for _ in range(count)
    ]


def found(decision):
    return decision.status, [round(each.azimuth_deg / 2) * 2 for each in decision.targets]


def in_order(decision):
    return sorted(found(decision)[1])


BROKEN = {
    "no output": lambda rng, own: 0 * own,
    "no signal": lambda rng, own: noise(rng, *own.shape),
    "inverted": lambda rng, own: -own,
    "excess noise": lambda rng, own: own + 100 * noise(rng, *own.shape),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_receiver_is_named_left_out_and_taken_back(rng, front_end, fault):
    radar = Radar(front_end.config())
    for _ in range(3):
        data = front_end.samples(rng, [70])
        data[..., 2, :] = BROKEN[fault](rng, data[..., 2, :])
        decision = radar.step(front_end.scan(data))
        assert (found(decision), decision.dead_elements) == (("ok", [70]), [2])
        assert (decision.weights[2], decision.interferers) == ((0, 0), [])
    decision = radar.step(front_end.scan(front_end.samples(rng, [70])))
    assert (found(decision), decision.dead_elements) == (("ok", [70]), [])


def wild_sample(data):
    data[..., 1, :].flat[0] = 1e8


def zeros(rows):
    def silence(data):
        data[..., rows, :] = 0

    return silence


MISHAPS = {
    "a sample of 1e8": wild_sample,
    "half the rows zero": zeros(slice(4, 8)),
    "all rows but one zero": zeros(slice(1, 8)),
    "all zero": zeros(slice(0, 8)),
}


@pytest.mark.parametrize("size", [4, 8])
@pytest.mark.parametrize("mishap", MISHAPS)
def test_one_bad_full_scan_is_forgotten_at_the_next(rng, front_end, mishap, size):
    radar, data = Radar(front_end.config(size)), front_end.samples(rng, [70])
    MISHAPS[mishap](data)
    assert found(radar.step(front_end.scan(data))) in [("ok", [70]), ("no_target", [])] or (
        radar.last.status == "ambiguous"
    )
    decisions = obey(radar, front_end, rng, [70], 6)
    assert all((each.scan == "full") == (len(each.elements) == 8) for each in decisions)
    again = next(n for n, each in enumerate(decisions) if each.scan == "full")
    assert all(
        (found(each), each.dead_elements) == (("ok", [70]), []) for each in decisions[again:]
    )


@pytest.mark.parametrize("name", ["snapshots", "chirps"])
def test_clipping_is_seen_at_any_scale_and_its_products_are_no_targets(rng, name):
    front_end = FRONT_ENDS[name]
    data = front_end.samples(rng, [70, 100], snr_db=60)
    parts = data.view(data.real.dtype)
    words = np.clip(parts * (1600 / parts.std()), -2048, 2047).round().view(data.dtype)
    whole, scaled = (Radar(front_end.config()).step(each) for each in (words, words / 2048))
    assert found(whole) == found(scaled)
    assert (scaled.status, in_order(scaled)) == ("ok", [70, 100])
    assert any("clipping" in each for each in scaled.warnings)


def test_a_new_target_in_a_subarray_scan_changes_the_scene(rng, front_end):
    radar = Radar(front_end.config(5))
    assert obey(radar, front_end, rng, [70], 2)[-1].next.reason == "hold"
    (decision,) = obey(radar, front_end, rng, [70, 110], 1)
    assert (decision.scan, decision.next.reason) == ("subarray", "scene changed")


def same_future(radar, other, front_end):
    futures = [obey(each, front_end, np.random.default_rng(1), [70], 5) for each in (radar, other)]
    first, second = ([each.model_dump(exclude={"timing_us"}) for each in own] for own in futures)
    return first == second


class Subclass(Radar):
    pass


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda r: pickle.loads(pickle.dumps(r))]
)
def test_a_copy_goes_on_from_the_same_scan(rng, front_end, duplicate):
    radar = Subclass(front_end.config(4))
    obey(radar, front_end, rng, [70], 2)
    twin = duplicate(radar)
    assert (type(twin), twin.last) == (Subclass, radar.last)
    assert same_future(radar, twin, front_end)


def test_a_step_that_raises_changes_nothing(rng, front_end):
    def choose(problem):
        if is_broken:
            raise ZeroDivisionError
        return [0, 1, 6, 7]

    radar, is_broken = Radar(front_end.config(4), selector=choose), False
    obey(radar, front_end, rng, [70], 4)
    before, data, is_broken = copy.copy(radar), front_end.samples(rng, [72]), True
    with pytest.raises(ZeroDivisionError):
        radar.step(front_end.scan(data))
    data[..., 3, 5], is_broken = np.nan, False
    with pytest.raises(ScanError, match="NaN or infinite"):
        radar.step(front_end.scan(data))
    assert (radar.scans, radar.last) == (4, before.last)
    assert same_future(radar, before, front_end)


@pytest.mark.parametrize("receiver", range(4))
def test_an_inverted_receiver_of_four_gives_no_false_direction(rng, receiver):
    """Inverting the receiver two further on gives the same echo from a twin direction."""
    rig, target = Rig(), Target(10, 2, 100)
    radar, signs = Radar(rig.config()), np.where(np.arange(4) == receiver, -1, 1)[:, None]
    decision = radar.analyze(rig.cube(rng, [target]) * signs)
    assert receiver in decision.dead_elements
    assert decision.status == "ambiguous" or found(decision) == ("ok", [100])
    radar.reset()
    radar.step(rig.cube(rng, [target]))
    decision = radar.step(rig.cube(rng, [target._replace(range_m=10.02)]) * signs)
    assert (decision.dead_elements, decision.status) == ([receiver], "ok")
    assert [each.azimuth_deg for each in decision.targets] == approx([100], abs=0.5)


@pytest.mark.parametrize(("kind", "order"), [(np.complex64, "C"), (np.complex128, "F")])
def test_a_scan_that_was_copied_with_other_samples_is_read_as_those(rng, kind, order):
    data = samples(rng, line(8), [(70, 20)]).astype(kind, order=order)
    scan = Scan(iq=noise(rng, 8, 100)).model_copy(update={"iq": data})
    (target,) = Radar(custom(line(8), 8)).step(scan).targets
    assert target.azimuth_deg == approx(70, abs=0.2)
