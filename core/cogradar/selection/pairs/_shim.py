from cogradar.physics.bounds import with_derivatives
from cogradar.physics.manifold import steering, steering_and_slopes


class Manifold:
    def __init__(self, positions):
        self.positions = positions

    def steering(self, d):
        return steering(self.positions, d)

    def columns(self, d, angles):
        return with_derivatives(*steering_and_slopes(self.positions, d, angles))


def manifold_of(a):
    return Manifold(a.positions())
