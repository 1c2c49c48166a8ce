"""Learning each element's error in gain and phase from the sources themselves.

The likelihood is Weiss and Friedlander's, linear in the log gains δ. Gains persist, so a Kalman
filter sums the evidence of all full scans. The directions are eliminated from each scan's
equations: whatever a turn of the sources could explain is not learnt, and stays in the error bars.
"""

import numpy as np

from cogradar.perception.counting import count_sources
from cogradar.perception.fitting import Estimate, Fit, Observation
from cogradar.perception.likelihood import SPARE_SNAPSHOTS, respond
from cogradar.perception.manifold import Manifold
from cogradar.perception.scene import Direction, Scene, survey
from cogradar.physics.signals import model_covariance
from cogradar.physics.steering import separation
from cogradar.types import FloatArray

_MOST_MISFIT = 0.1
"""About 15° and 1.5 dB rms. Beyond it the sources are too doubtful to learn from."""
_DRIFT = 1e-7
"""The variance by which a gain may wander between full scans."""
_UNMODELLED = 0.01
"""The least share of a misfit that is taken to be something else than gains."""
_ITERATIONS = 3


class Gains:
    """It costs nothing until a full scan shows errors that noise cannot explain."""

    def __init__(self, nominal: Manifold) -> None:
        self._nominal = nominal
        self._forget()

    def _forget(self) -> None:
        self.manifold = self._nominal
        self.known_misfit = 0.0
        """The mean squared error that is left in a steering vector's entries."""
        self.error = 0.0
        """The same for the array as configured; 0 while nothing is learnt."""
        self._state = np.zeros(2 * len(self._nominal.gains))  # Re δ, then Im δ.
        self._covariance: FloatArray | None = None
        self._biases: list[Estimate] = []

    def learn(self, scene: Scene) -> Scene:
        """Take in a full scan, and return its scene as the corrected array sees it."""
        scan, fit = scene.scan, scene.fit
        if self.error and fit.worse:
            plain = scan.through(self._nominal, 0.0)
            if plain.refine(fit.directions).misfit <= fit.misfit:  # It was an echo, not the array.
                self._forget()
                scan, fit = (scene := survey(plain))[:2]
        usable = fit.size and scan.snapshots > fit.size + SPARE_SNAPSHOTS and not fit.rough
        # Gains that are learnt on the wrong one of two lobes would make it the right one.
        usable = usable and fit.misfit < _MOST_MISFIT and not any(scene.rivals)
        if usable and fit.misfit:
            # Gains could take in a faint echo too, but they would be wrong as soon as it moved.
            fit = count_sources(scan, fit.directions, faint_echoes=True)
        if not (usable and fit.size and (self.error or fit.misfit)):
            self.known_misfit = max(scene.fit.misfit, self.known_misfit * bool(self.error))
            return scene

        drift = fit.misfit * bool(self.error)  # How far off the gains were since the last scan.
        doubt = self._update(scan, fit)
        if fit.worse:
            scene = survey(scan.through(self.manifold, doubt))
        self.known_misfit = max(doubt, drift, scene.fit.misfit)
        self._biases = self._bias_of(scene)
        return scene

    def bias(self, direction: Direction) -> tuple[float, float]:
        """The standard deviations, across and upward, that learning cannot take away."""
        if not self._biases:
            return 0.0, 0.0
        return min(self._biases, key=lambda each: separation(each[:2], direction))[2:4]

    def _update(self, scan: Observation, fit: Fit) -> float:
        """An iterated Kalman step. Returns the misfit that the gains' uncertainty will cause."""
        size, start = len(self._state), self._state
        prior = (fit.misfit / 2 if fit.worse else _DRIFT) * np.eye(size)
        if self._covariance is not None:
            # What no scan shows must not pile up, or the gains would wander off with the target.
            variances, axes = np.linalg.eigh(prior + self._covariance)
            prior = (axes * variances.clip(0, max(self.error, fit.misfit) / 2)) @ axes.T
        blur = _UNMODELLED * fit.misfit
        for iteration in range(_ITERATIONS if fit.worse else 1):
            if iteration:
                scan = scan.through(self.manifold, scan.known_misfit)
                fit = scan.refine(fit.directions)
            information, pull = _equations(scan, fit, blur + fit.misfit * bool(iteration))
            posterior = np.linalg.solve(np.eye(size) + prior @ information, prior)
            self._state = start + posterior @ (pull + information @ (self._state - start))
            logs = self._state[: size // 2] + 1j * self._state[size // 2 :]
            self.manifold = Manifold(scan.view, self._nominal.gains * np.exp(logs))
        self._covariance = (posterior + posterior.T) / 2
        self.error = float(self._state @ self._state) / max(len(scan) - 2, 1)
        return float(2 * np.vdot(information, posterior) / max(information.trace(), 1e-30))

    def _bias_of(self, scene: Scene) -> list[Estimate]:
        """The unlearnt slope of phase is as large as the learnt errors suggest."""
        aperture, directions = scene.scan.aperture, scene.fit.directions
        phases = self._state[len(self._state) // 2 :]
        misfit = max(self.error, 2 * float(phases @ phases) / max(len(scene.scan) - 3, 1))
        loud = model_covariance(aperture.steering(directions), np.full(len(directions), 1e6))
        return Observation(aperture, loud, 1e6, misfit).assess(directions).sources


def _equations(scan: Observation, fit: Fit, blur: float) -> tuple[FloatArray, FloatArray]:
    """The curvature [2M, 2M] and the gradient [2M] of the log likelihood in δ.

    `blur` is the misfit that no gains explain, such as coupling. It counts as noise.
    """
    aperture, angles = scan.aperture, scan.view.angles
    vectors, derivatives = respond(aperture.positions, aperture.gains, fit.directions, angles)
    away = np.eye(len(scan)) - vectors @ fit.beams.conj().T
    heard, turned = away @ scan.covariance @ fit.beams, away @ derivatives
    waves = fit.outputs @ vectors.conj().T

    own = away * (vectors @ waves).T
    curvature = np.block([[own.real, -own.imag], [own.imag, own.real]])
    pull = np.vecdot(vectors, heard)
    gradient = np.concatenate([pull.real, pull.imag])

    shared = turned * waves.T.repeat(angles, axis=1)
    coupling = np.vstack([shared.real, shared.imag])
    bend = (turned.conj().T @ turned * fit.outputs.T.repeat(angles, 0).repeat(angles, 1)).real
    absorbed = coupling @ np.linalg.pinv(bend, hermitian=True)
    curvature -= absorbed @ coupling.T
    gradient -= absorbed @ np.vecdot(turned.T, heard.T.repeat(angles, axis=0)).real

    elements = len(aperture.manifold.gains)
    index = np.concatenate([aperture.elements, elements + aperture.elements])
    information, pulls = np.zeros((2 * elements, 2 * elements)), np.zeros(2 * elements)
    noise = fit.noise / scan.snapshots + (blur + 1e-8) * fit.outputs.trace().real
    information[np.ix_(index, index)], pulls[index] = 2 * curvature / noise, 2 * gradient / noise
    return information, pulls
